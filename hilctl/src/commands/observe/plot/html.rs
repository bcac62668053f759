//! The drawing and its figures, in a page that loads and runs nothing.

use rigd_project::Result;
use rigd_report::words::legible;

use super::gaps::{BEGINNING, END};
use super::svg;
use super::traces::{Line, Plot, gaps_of};

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 14px sans-serif; margin: 1em; color: black; background: white }
svg { width: 100%; max-width: 1600px; height: auto }
table { border-collapse: collapse; margin: 1em 0 }
caption, th, td { text-align: left; padding: 0.2em 1.5em 0.2em 0 }
th { border-bottom: 1px solid }
</style>
"#;

/// For the content of an element.
fn escaped(text: &str) -> String {
    legible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn table<const N: usize>(
    caption: &str,
    heads: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let row = |tag: &str, cells: [String; N]| {
        let cells = cells.map(|cell| format!("<{tag}>{}</{tag}>", escaped(&cell)));
        format!("<tr>{}</tr>\n", cells.concat())
    };
    let rows: String = rows.map(|cells| row("td", cells)).collect();
    let heads = row("th", heads.map(str::to_owned));
    format!("<table>\n<caption>{}</caption>\n{heads}{rows}</table>\n", escaped(caption))
}

pub fn render(plot: &Plot<'_>) -> Result<String> {
    let mut page = format!("{HEAD}<title>{}</title>\n", escaped(&plot.source));
    page += &svg::render(plot)?;
    let figures = |line: &Line<'_>| {
        let [least, greatest] = line.extremes.map_or_else(Default::default, |it| {
            [it.least, it.greatest]
                .map(|sample| format!("{} at {:.6} s", sample.value, plot.seconds(sample.time)))
        });
        let (count, drawn) = (line.count.to_string(), line.points.len().to_string());
        [line.name.clone(), line.signal.unit.clone(), count, drawn, least, greatest]
    };
    let heads = ["Signal", "Unit", "Values", "Drawn", "Least", "Greatest"];
    page += &table("Signals", heads, plot.lines.iter().map(figures));
    let gaps = gaps_of(&plot.lines);
    if !gaps.is_empty() {
        let moment = |time| match time {
            BEGINNING => "the beginning".to_owned(),
            END => "the end".to_owned(),
            time => format!("{:.6} s", plot.seconds(time)),
        };
        let rows = gaps.iter().map(|gap| [gap.from, gap.to].map(moment));
        page += &table("Gaps, in which values may be missing", ["From", "To"], rows);
    }
    Ok(page + "</html>\n")
}
