//! The screen, and the keys that change it.

use std::ops::ControlFlow;

use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout as Areas};
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};
use rigd_base::limits;
use rigd_base::text::counted;
use rigd_frames::Name;

use super::lines::{self, Layout};
use super::traffic::{Key, MOST_IDS, Traffic};

const KEYS: &str = "q quit  space pause  / filter  s signals  c clear";

pub struct View<'a> {
    buses: Vec<Name>,
    /// The table as it was at the pause. Counting goes on behind it.
    paused: Option<Traffic<'a>>,
    filter: String,
    typing: bool,
    signals: bool,
    /// Lines above the first that is shown.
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

    pub fn draw(&mut self, frame: &mut Frame<'_>, live: &Traffic<'a>) {
        let layout = Layout {
            width: frame.area().width.into(),
            bus_width: self.buses.iter().map(|bus| bus.len()).fold("BUS".len(), usize::max),
            signals: self.signals,
        };
        let status = self.status(live);
        let heights = [status.height() as u16, 1].map(Constraint::Length);
        let areas = heights.into_iter().chain([Constraint::Fill(1), Constraint::Length(1)]);
        let [top, head, body, foot] = Areas::vertical(areas).areas(frame.area());
        frame.render_widget(status, top);
        frame.render_widget(layout.head(), head);

        let (shown, words) = (self.paused.as_ref().unwrap_or(live), self.filter.to_lowercase());
        let rows = shown.rows.iter().filter(|(key, row)| lines::matches(&words, key, row));
        let mut lines: Vec<_> =
            rows.flat_map(|(key, row)| layout.rows(key, row, shown.now)).collect();
        if lines.is_empty() {
            let why = if shown.rows.is_empty() { "No frames yet" } else { "No id matches" };
            lines.push(why.dim().into());
        }
        let all = lines.len();
        self.page = body.height.into();
        self.scroll = self.scroll.min(all.saturating_sub(self.page));
        let end = all.min(self.scroll + self.page);
        frame.render_widget(Text::from_iter(lines.drain(self.scroll..end)), body);

        let mut help = Line::from(match (self.typing, self.filter.as_str()) {
            (true, filter) => format!("/{filter}█  Enter keeps it, Esc drops it").into(),
            (false, "") => KEYS.dim(),
            (false, filter) => format!("/{filter}  Esc drops it  {KEYS}").into(),
        });
        if all > self.page {
            help.push_span(format!("  ↑↓ {}-{end} of {all}", self.scroll + 1));
        }
        frame.render_widget(help, foot);
    }

    /// No pause or filter hides it.
    fn status(&self, live: &Traffic<'_>) -> Text<'static> {
        let ids = live.rows.keys().filter(|(_, key)| *key != Key::Errors).count();
        let mut counts = Line::from_iter(self.paused.iter().map(|_| " PAUSED ".reversed()));
        counts.push_span(format!(" {}, {}", counted(ids, "id"), counted(live.frames, "frame")));
        for (count, noun) in [(live.error_frames, "error frame"), (live.gaps, "gap")] {
            let text = counted(count, noun);
            counts.extend([", ".into(), if count > 0 { text.red().bold() } else { text.into() }]);
        }
        let buses: Vec<&str> = self.buses.iter().map(|bus| &**bus).collect();
        counts.push_span(format!(" on {}", buses.join(", ")));
        let mut status = Text::from(counts);
        let last_closed = live.last_gap.iter().filter(|gap| gap.to.is_some());
        status.extend(live.outages.values().chain(last_closed).map(|gap| format!(" {gap}").red()));
        if live.unlisted > 0 {
            let frames = counted(live.unlisted, "frame");
            status
                .push_line(format!(" Not listed: {frames} of ids past the first {MOST_IDS}").red());
        }
        status
    }
}

#[cfg(test)]
mod tests;
