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

    /// Shows a dash for a value that is not known.
    pub fn or_dash(value: Option<impl ToString>) -> Self {
        value.map_or_else(|| Self::plain("-"), Self::plain)
    }

    /// Shows a list with commas between, or a dash if it is empty.
    pub fn list(items: &[String]) -> Self {
        Self::or_dash((!items.is_empty()).then(|| items.join(",")))
    }

    pub fn plain(text: impl ToString) -> Self {
        Self::styled(text, Style::new())
    }
}

/// The text is empty if there are no rows.
pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [Cell; N]>) -> String {
    table_of(&headings, rows.map(Vec::from).collect())
}

/// Each row has a cell for each heading.
pub fn table_of(headings: &[&str], mut rows: Vec<Vec<Cell>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, headings.iter().map(|heading| Cell::styled(heading, BOLD)).collect());
    let width = |column: usize| rows.iter().map(|row| row[column].text.chars().count()).max();
    let widths: Vec<usize> = (0..headings.len() - 1).filter_map(width).chain([0]).collect();
    let line = |row: &Vec<Cell>| {
        let cell =
            |(Cell { text, style }, &width): (&Cell, _)| format!("{style}{text:width$}{style:#}");
        row.iter().zip(&widths).map(cell).collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
