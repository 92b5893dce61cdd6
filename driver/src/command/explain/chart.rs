//! Live intervals as SVG: a row for each variable, with its registers and where it is on the stack.

use std::fmt::Write;
use std::ops::Range;

use rcc_codegen::inspect::{RegisterMap, RegisterMapRow};

const LABEL_WIDTH: u32 = 150;
const ROW_HEIGHT: usize = 18;
const PIXELS_PER_POINT: u32 = 6;
const CHARACTER_WIDTH: u32 = 7;
const LEGEND: &str = "<p>Slot indexes run to the right, with the blocks in reverse postorder. A coloured bar is a register, a \
    red one a spill slot, and a grey one a value that is computed again. Ticks are definitions and uses.</p>\n";

fn x(point: u32) -> u32 {
    LABEL_WIDTH + PIXELS_PER_POINT * point
}

pub fn render(map: &RegisterMap) -> String {
    let width = x(map.blocks.last().map_or(0, |(_, range)| range.end)) + 48;
    let height = ROW_HEIGHT * (map.rows.len() + 2);
    let mut svg = format!("{LEGEND}<svg width=\"{width}\" height=\"{height}\">");
    for (block, range) in &map.blocks {
        let block = block.0;
        let left = x(range.start);
        let start = range.start;
        let _ = write!(
            svg,
            "<line class=\"border\" x1=\"{left}\" x2=\"{left}\" y2=\"{height}\"/><g transform=\"translate({} 0)\">\
             <text y=\"13\" data-key=\"block {block}\">bb.{block}</text><text class=\"share\" y=\"28\">{start}B</text></g>",
            left + 3
        );
    }
    for (position, row) in map.rows.iter().enumerate() {
        let top = ROW_HEIGHT * (position + 2);
        let leader = row.values[0].0;
        // A row lights up for each of the values that were joined in it.
        for value in row.values.iter().rev() {
            let _ = write!(svg, "<g class=\"row\" data-key=\"value {}\">", value.0);
            let _ = write!(
                svg,
                "<rect class=\"stripe\" y=\"{top}\" width=\"{width}\" height=\"{ROW_HEIGHT}\"/></g>"
            );
        }
        let _ = write!(
            svg,
            "<g data-key=\"value {leader}\" transform=\"translate(0 {top})\">{}</g>",
            draw_row(row)
        );
    }
    svg + "</svg>\n"
}

fn draw_row(row: &RegisterMapRow) -> String {
    const NAMES_SHOWN: usize = 3;
    let names: Vec<_> = row
        .values
        .iter()
        .map(|value| format!("%{}", value.0))
        .collect();
    let (shown, more) = names.split_at(names.len().min(NAMES_SHOWN));
    let ellipsis = if more.is_empty() { "" } else { " &hellip;" };
    let mut svg = format!(
        "<text y=\"13\"><title>{}</title>{}{ellipsis}</text>",
        names.join(" "),
        shown.join(" ")
    );
    let (class, home) = row.slot.map_or(("redone", String::new()), |slot| {
        ("home", format!("%stack.{}", slot.0))
    });
    for range in row.live.iter().flat_map(|live| gaps(live, row)) {
        svg += &bar(&range, &format!("class=\"{class}\""), &home);
    }
    for (range, register) in &row.assigned {
        // The hash gives similar names hues that are far apart, and never red.
        let hue = 40
            + register
                .bytes()
                .fold(0, |hash, byte| (hash * 31 + u32::from(byte)) % 1000)
                * 67
                % 260;
        svg += &bar(range, &format!("fill=\"hsl({hue} 65% 78%)\""), register);
    }
    let ticks = row.uses.iter().map(|&point| format!("M{} 13v4", x(point)));
    svg + &format!("<path class=\"use\" d=\"{}\"/>", ticks.collect::<String>())
}

/// The parts of `live` that have no register.
fn gaps(live: &Range<u32>, row: &RegisterMapRow) -> Vec<Range<u32>> {
    let mut gaps = Vec::new();
    let mut start = live.start;
    for (range, _) in row
        .assigned
        .iter()
        .filter(|(range, _)| range.start < live.end && live.start < range.end)
    {
        gaps.push(start..range.start);
        start = range.end;
    }
    gaps.push(start..live.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

fn bar(range: &Range<u32>, paint: &str, name: &str) -> String {
    let left = x(range.start);
    let width = x(range.end) - x(range.start);
    let label = if width > CHARACTER_WIDTH * name.len() as u32 {
        name
    } else {
        ""
    };
    format!(
        "<g><title>{name}</title><rect {paint} x=\"{left}\" y=\"2\" width=\"{width}\" height=\"14\"/>\
         <text x=\"{}\" y=\"13\">{label}</text></g>",
        left + 2
    )
}
