//! An ECU's console: what it prints unasked, and a line editor for its commands.

use std::time::Duration;

use rigd_rigfile::model::Console;

use super::memory::Memory;

const LINE_BYTES: usize = 256;
const NOTHING_TYPED: [&str; 2] = [""; 2];

#[derive(Default)]
pub struct Terminal {
    /// For each line whose condition holds, the uptime at which it is printed next.
    due: Vec<Option<Duration>>,
    typed: Vec<u8>,
    after_return: bool,
}

impl Terminal {
    pub fn boot(console: &Console, memory: &mut Memory, to: &mut Vec<u8>) -> Self {
        memory.print(&console.boot, NOTHING_TYPED, to);
        to.extend(console.prompt.bytes());
        let due = console.lines.iter().map(|line| line.every.filter(|_| line.when.is_none()));
        Self { due: due.collect(), ..Self::default() }
    }

    pub fn step(&mut self, console: &Console, memory: &mut Memory, to: &mut Vec<u8>) {
        let uptime = memory.uptime();
        for (line, due) in console.lines.iter().zip(&mut self.due) {
            match line.when.as_ref().map_or(Some(1.0), |when| memory.evaluate(when)) {
                None => {}
                Some(0.0) => *due = None,
                Some(_) if due.is_some_and(|due| due > uptime) => {}
                Some(_) => {
                    let next = line.every.map(|every| due.unwrap_or(uptime) + every);
                    *due = Some(next.unwrap_or(Duration::MAX));
                    memory.print(&line.text, NOTHING_TYPED, to);
                    to.extend(console.prompt.bytes());
                }
            }
        }
    }

    /// Returns whether a command has asked for a reset, in which the remaining keys are lost.
    pub fn type_in(
        &mut self,
        console: &Console,
        keys: &[u8],
        memory: &mut Memory,
        to: &mut Vec<u8>,
    ) -> bool {
        for &key in keys {
            let after_return = std::mem::replace(&mut self.after_return, key == b'\r');
            match key {
                b'\n' if after_return => {}
                b'\r' | b'\n' => {
                    to.extend(b"\r\n");
                    let line = std::mem::take(&mut self.typed);
                    if run_command(console, String::from_utf8_lossy(&line).trim(), memory, to) {
                        return true;
                    }
                    to.extend(console.prompt.bytes());
                }
                0x08 | 0x7f => to.extend(self.typed.pop().map_or(&b""[..], |_| b"\x08 \x08")),
                _ if self.typed.len() < LINE_BYTES => {
                    self.typed.push(key);
                    to.push(key);
                }
                _ => {}
            }
        }
        false
    }
}

/// Returns whether the command resets the ECU.
fn run_command(console: &Console, line: &str, memory: &mut Memory, to: &mut Vec<u8>) -> bool {
    if line.is_empty() {
        return false;
    }
    let (word, arguments) = line.split_once(' ').unwrap_or((line, ""));
    let command = console.commands.get(word).unwrap_or(&console.unknown);
    let values = Vec::from_iter(command.set.iter().map(|(_, value)| memory.evaluate(value)));
    for ((slot, _), value) in command.set.iter().zip(values) {
        memory.slots[slot.0] = value.unwrap_or(memory.slots[slot.0]);
    }
    memory.print(&command.text, [word, arguments], to);
    command.reset
}
