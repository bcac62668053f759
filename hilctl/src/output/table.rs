//! Text in aligned columns.

use anstyle::Style;
use rigd_base::text::printable;

use super::style::BOLD;

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(text: impl ToString, style: Style) -> Self {
        Self { text: printable(&text.to_string()), style }
    }

    pub fn plain(text: impl ToString) -> Self {
        Self::styled(text, Style::new())
    }
}

/// The text is empty if there are no rows.
pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [Cell; N]>) -> String {
    let mut rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, headings.map(|heading| Cell::styled(heading, BOLD)));
    let width = |column: usize| rows.iter().map(|row| row[column].text.chars().count()).max();
    let widths: Vec<usize> = (0..N - 1).filter_map(width).chain([0]).collect();
    let line = |row: &[Cell; N]| {
        let cell =
            |(Cell { text, style }, &width): (&Cell, _)| format!("{style}{text:width$}{style:#}");
        row.iter().zip(&widths).map(cell).collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
