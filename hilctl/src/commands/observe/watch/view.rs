//! The screen, and the keys that change it.

use std::ops::ControlFlow;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use rigd_base::limits;
use rigd_base::text::counted;
use rigd_client::traffic::{self, Key, MOST_IDS, Traffic};
use rigd_frames::Name;

use super::lines::Layout;
use super::text::{DIM, Line, PLAIN, RED, REVERSED};

const KEYS: &str = "q quit  space pause  / filter  s signals  c clear";

pub struct View<'a> {
    buses: Vec<Name>,
    /// This is the table as it was at the pause. Counting goes on behind it.
    paused: Option<Traffic<'a>>,
    filter: String,
    typing: bool,
    signals: bool,
    /// This many lines are above the first that is shown.
    scroll: usize,
    page: usize,
}

impl<'a> View<'a> {
    pub fn new(buses: &[Name]) -> Self {
        Self {
            buses: buses.to_vec(),
            paused: None,
            filter: String::new(),
            typing: false,
            signals: true,
            scroll: 0,
            page: 1,
        }
    }

    pub fn press(&mut self, key: KeyEvent, traffic: &mut Traffic<'a>) -> ControlFlow<()> {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if control => return ControlFlow::Break(()),
            // A line feed arrives as Ctrl-J.
            KeyCode::Char('j') if control => self.typing = false,
            KeyCode::Char(_) if control => {}
            KeyCode::Enter => self.typing = false,
            KeyCode::Esc => (self.filter, self.typing) = (String::new(), false),
            KeyCode::Backspace if self.typing => drop(self.filter.pop()),
            KeyCode::Char(typed) if self.typing => {
                if self.filter.len() < limits::SEARCH_BYTES && !typed.is_control() {
                    self.filter.push(typed);
                }
                self.scroll = 0;
            }
            KeyCode::Char('q' | 'Q') => return ControlFlow::Break(()),
            KeyCode::Char('/') => (self.filter, self.typing) = (String::new(), true),
            KeyCode::Char(' ' | 'p') => {
                self.paused = self.paused.is_none().then(|| traffic.clone());
            }
            KeyCode::Char('s') => self.signals = !self.signals,
            KeyCode::Char('c') => {
                traffic.clear();
                self.paused = None;
            }
            KeyCode::Up | KeyCode::Char('k') => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.scroll = self.scroll.saturating_add(1),
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(self.page),
            KeyCode::PageDown => self.scroll = self.scroll.saturating_add(self.page),
            KeyCode::Home | KeyCode::Char('g') => self.scroll = 0,
            KeyCode::End | KeyCode::Char('G') => self.scroll = usize::MAX,
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// Gives a line for each row of the screen.
    pub fn draw(&mut self, width: usize, height: usize, live: &Traffic<'a>) -> Vec<Line> {
        let layout = Layout {
            width,
            bus_width: self.buses.iter().map(|bus| bus.len()).fold("BUS".len(), usize::max),
            signals: self.signals,
        };
        let mut screen = self.status(live);
        screen.push(layout.head());

        let shown = self.paused.as_ref().unwrap_or(live);
        let words = self.filter.to_lowercase();
        let rows =
            shown.rows.iter().filter(|(key, row)| traffic::matches(&words, key, row.message));
        let mut lines: Vec<_> =
            rows.flat_map(|(key, row)| layout.rows(key, row, shown.now)).collect();
        if lines.is_empty() {
            let why = if shown.rows.is_empty() { "No frames yet" } else { "No id matches" };
            lines.push(Line::new(why, DIM));
        }
        let all = lines.len();
        self.page = height.saturating_sub(screen.len() + 1);
        self.scroll = self.scroll.min(all.saturating_sub(self.page));
        let end = all.min(self.scroll + self.page);
        screen.extend(lines.drain(self.scroll..end));
        screen.resize_with(screen.len().max(height.saturating_sub(1)), Line::default);

        let mut help = match (self.typing, self.filter.as_str()) {
            (true, filter) => Line::new(format!("/{filter}█  Enter keeps it, Esc drops it"), PLAIN),
            (false, "") => Line::new(KEYS, DIM),
            (false, filter) => Line::new(format!("/{filter}  Esc drops it  {KEYS}"), PLAIN),
        };
        if all > self.page {
            help.push(format!("  ↑↓ {}-{end} of {all}", self.scroll + 1), PLAIN);
        }
        screen.push(help);
        screen
    }

    /// No pause or filter hides these lines.
    fn status(&self, live: &Traffic<'_>) -> Vec<Line> {
        let ids = live.rows.keys().filter(|(_, key)| *key != Key::Errors).count();
        let mut counts = Line::new(if self.paused.is_some() { " PAUSED " } else { "" }, REVERSED);
        counts.push(format!(" {}, {}", counted(ids, "id"), counted(live.frames, "frame")), PLAIN);
        for (count, noun) in [(live.error_frames, "error frame"), (live.gaps, "gap")] {
            counts.push(", ", PLAIN);
            counts.push(counted(count, noun), if count > 0 { RED.bold() } else { PLAIN });
        }
        let buses: Vec<&str> = self.buses.iter().map(|bus| &**bus).collect();
        counts.push(format!(" on {}", buses.join(", ")), PLAIN);
        let mut status = vec![counts];
        let last_closed = live.last_gap.iter().filter(|gap| gap.to.is_some());
        let gaps = live.outages.values().chain(last_closed);
        status.extend(gaps.map(|gap| Line::new(format!(" {gap}"), RED)));
        if live.unlisted > 0 {
            let frames = counted(live.unlisted, "frame");
            let unlisted = format!(" Not listed: {frames} of ids past the first {MOST_IDS}");
            status.push(Line::new(unlisted, RED));
        }
        status
    }
}

#[cfg(test)]
mod tests;
