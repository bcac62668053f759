//! The user's terminal, taken over whole.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::{env, thread};

use ratatui::crossterm::event::{self, Event, KeyEvent};
use ratatui::crossterm::terminal;
use ratatui::{DefaultTerminal, Frame};
use rigd_project::{Error, Result};
use tokio::sync::mpsc;

/// Keys that may wait for their turn.
const TYPE_AHEAD: usize = 64;

pub fn check() -> Result<()> {
    let is_dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || is_dumb {
        return Err(Error::input(
            "watch needs a full-screen terminal for its input and output",
            "for a pipe or a file use `hilctl capture --decode`; through ssh, give ssh -t",
        ));
    }
    // A serial console has none until it is told.
    if matches!(terminal::size(), Err(_) | Ok((0, _) | (_, 0))) {
        let remedy = "set it with `resize`, or `stty rows 24 cols 80`";
        return Err(Error::input("the terminal has no size", remedy));
    }
    Ok(())
}

/// Dropping it puts the terminal back as it was, and so does a panic.
pub struct Screen {
    /// Its own drop would panic on a terminal that has hung up.
    terminal: ManuallyDrop<DefaultTerminal>,
    keys: mpsc::Receiver<KeyEvent>,
}

impl Screen {
    pub fn enter() -> Result<Self> {
        let terminal = ratatui::try_init().map_err(|cause| {
            let _ = ratatui::try_restore();
            Error::io("cannot set up the terminal", cause)
        })?;
        let (pressed, keys) = mpsc::channel(TYPE_AHEAD);
        thread::spawn(move || {
            while let Ok(event) = event::read() {
                if let Event::Key(key) = event
                    && pressed.blocking_send(key).is_err()
                {
                    break;
                }
            }
        });
        Ok(Self { terminal: ManuallyDrop::new(terminal), keys })
    }

    /// `None` once the keyboard is gone. Safe to cancel.
    pub async fn key(&mut self) -> Option<KeyEvent> {
        self.keys.recv().await
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> Result<()> {
        let drawn = self.terminal.draw(render);
        drawn.map(drop).map_err(|cause| Error::io("cannot write to the terminal", cause))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.terminal.show_cursor();
        let _ = ratatui::try_restore();
    }
}
