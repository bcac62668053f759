//! A line of the screen, whose parts have styles.

use std::fmt::Write;

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dimmed();
pub const REVERSED: Style = Style::new().invert();
pub const RED: Style = anstyle::AnsiColor::Red.on_default();

#[derive(Default)]
pub struct Line {
    pub spans: Vec<(String, Style)>,
}

impl Line {
    pub fn new(text: impl Into<String>, style: Style) -> Self {
        Self { spans: vec![(text.into(), style)] }
    }

    pub fn push(&mut self, text: impl Into<String>, style: Style) {
        self.spans.push((text.into(), style));
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(text, _)| text.width()).sum()
    }

    /// Adds the effects of `base` to every part, and its colour to those that have none.
    pub fn tint(&mut self, base: Style) {
        for (_, style) in &mut self.spans {
            let colour = style.get_fg_color().or(base.get_fg_color());
            *style = style.fg_color(colour) | base.get_effects();
        }
    }

    /// Gives what to write for as much of the line as fits into `columns`.
    pub fn render(&self, columns: usize) -> String {
        let mut used = 0;
        let mut rendered = String::new();
        for (text, style) in &self.spans {
            let fits = |character: &char| {
                used += character.width().unwrap_or(0);
                used <= columns
            };
            let visible = text.chars().filter(|character| !character.is_control());
            let part: String = visible.take_while(fits).collect();
            let _ = write!(rendered, "{style}{part}{style:#}");
        }
        rendered
    }
}
