//! The user's terminal, taken over whole.

use std::io::{self, IsTerminal, Write};
use std::{env, panic, thread};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::event::{self, Event, KeyEvent};
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{execute, queue};
use rigd_project::{Error, Result};
use tokio::sync::mpsc;

use super::text::Line;

/// This many keys may wait for their turn.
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
    /// This is the terminal's size at the last drawing.
    size: (u16, u16),
    /// A line is written again only if it differs from the one that is shown.
    shown: Vec<String>,
    keys: mpsc::Receiver<KeyEvent>,
}

impl Screen {
    pub fn enter() -> Result<Self> {
        let usual_hook = panic::take_hook();
        // The message of a panic would be lost with the alternate screen.
        panic::set_hook(Box::new(move |panic| {
            restore();
            usual_hook(panic);
        }));
        let entered = terminal::enable_raw_mode()
            .and_then(|()| execute!(io::stdout(), EnterAlternateScreen, Hide));
        entered.map_err(|cause| {
            restore();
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
        Ok(Self { size: (0, 0), shown: Vec::new(), keys })
    }

    /// Gives `None` once the keyboard is gone. It is safe to cancel.
    pub async fn key(&mut self) -> Option<KeyEvent> {
        self.keys.recv().await
    }

    /// `lines` is given the terminal's width and height.
    pub fn draw(&mut self, lines: impl FnOnce(usize, usize) -> Vec<Line>) -> Result<()> {
        let drawn = terminal::size().and_then(|(width, height)| {
            self.write_changes((width, height), &lines(width.into(), height.into()))
        });
        drawn.map_err(|cause| Error::io("cannot write to the terminal", cause))
    }

    fn write_changes(&mut self, size: (u16, u16), lines: &[Line]) -> io::Result<()> {
        let (width, height) = size;
        let mut changes = Vec::new();
        if size != self.size {
            queue!(changes, Clear(ClearType::All))?;
            self.size = size;
            self.shown = vec![String::new(); height.into()];
        }
        for ((row, shown), line) in (0..).zip(&mut self.shown).zip(lines) {
            let rendered = line.render(width.into());
            if rendered == *shown {
                continue;
            }
            queue!(changes, MoveTo(0, row), Print(&rendered))?;
            // After a full line, the cursor is still on its last character.
            if line.width() < width.into() {
                queue!(changes, Clear(ClearType::UntilNewLine))?;
            }
            *shown = rendered;
        }
        let mut stdout = io::stdout();
        stdout.write_all(&changes)?;
        stdout.flush()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// The terminal may have hung up, and then there is nothing to restore.
fn restore() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(io::stdout(), Show, LeaveAlternateScreen);
}
