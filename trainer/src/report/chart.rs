//! The three kinds of chart, drawn as SVG.

use std::ops::Range;

use anyhow::Result;
use anyorder_shared::text::one_line;
use plotters::coord::{Shift, types::RangedCoordf64};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::text::clipped;

const WIDTH: u32 = 820;
/// The most characters of a label, and the width that one takes on average.
const LABEL_LENGTH: usize = 44;
const LETTER_WIDTH: f64 = 7.2;
// `page.html` replaces these colours in dark mode.
const INK: RGBColor = RGBColor(0x24, 0x29, 0x2f);
const GRID: RGBColor = RGBColor(0xe3, 0xe6, 0xea);
/// Okabe and Ito's palette, which people with any kind of colour blindness can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x44, 0x44, 0x44),
];

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// A row of [`ranges`].
pub struct Span {
    pub label: String,
    pub colour: usize,
    pub value: f64,
    /// The 95% interval of the value.
    pub interval: [f64; 2],
    pub ends: [f64; 2],
    /// The value that guessing would have.
    pub chance: Option<f64>,
    pub dots: Vec<f64>,
}

/// A line of [`lines`]. A short one has its points marked.
pub struct Series {
    pub label: String,
    pub points: Vec<(f64, f64)>,
    /// The 95% interval of each point's height, or nothing.
    pub intervals: Vec<[f64; 2]>,
}

/// A row of [`shares`].
pub struct Split {
    pub label: String,
    /// Each part's name, its share of 1, and whether it stands out.
    pub parts: Vec<(String, f64, bool)>,
}

/// Draws a value and its range in each row, on one axis.
pub fn ranges(title: &str, axis: &str, spans: &[Span]) -> Result<String> {
    draw(title, 112 + 34 * spans.len() as u32, |canvas| {
        let marks = |span: &Span| span.ends.into_iter().chain(span.interval).chain(span.chance);
        let across = padded(spans.iter().flat_map(marks));
        let left = label_room(spans.iter().map(|span| &span.label)).max(60);
        let mut chart = axes(canvas, [left, 150], across, 0.0..spans.len() as f64)?;
        (chart.configure_mesh().disable_y_mesh().disable_y_axis().x_desc(axis))
            .light_line_style(TRANSPARENT)
            .bold_line_style(GRID)
            .axis_style(GRID)
            .label_style(font(HPos::Left))
            .x_label_formatter(&tick)
            .draw()?;
        for (index, span) in spans.iter().enumerate() {
            let Span { label, value, ends: [low, high], dots, .. } = span;
            let (level, colour) = ((spans.len() - index) as f64 - 0.5, colour(span.colour));
            let at = |value: f64| chart.backend_coord(&(value, level));
            let [(from, y), (to, _)] = span.interval.map(at);
            canvas
                .draw(&Rectangle::new([(from, y - 10), (to, y + 10)], colour.mix(0.2).filled()))?;
            if let Some((x, _)) = span.chance.map(at) {
                dashes(canvas, (x, y - 17), (x, y + 17))?;
                if index == 0 {
                    canvas.draw_text("chance", &font(HPos::Center), (x, y - 25))?;
                }
            }
            canvas.draw(&PathElement::new([at(*low), at(*high)], colour.stroke_width(2)))?;
            for (x, y) in [at(*low), at(*high)] {
                canvas.draw(&PathElement::new([(x, y - 7), (x, y + 7)], colour.stroke_width(2)))?;
            }
            for &dot in dots {
                canvas.draw(&Circle::new(at(dot), 3, colour.mix(0.3).filled()))?;
            }
            canvas.draw(&Circle::new(at(*value), 6, colour.filled()))?;
            let range =
                if high - low > 1e-9 { format!(" ({low:.1} to {high:.1})") } else { String::new() };
            let figures = format!("{value:.1}{range}");
            canvas.draw_text(&shortened(label), &font(HPos::Right), (left as i32 - 10, y))?;
            canvas.draw_text(&figures, &font(HPos::Left), (WIDTH as i32 - 138, y))?;
        }
        Ok(())
    })
}

/// Draws a line for each series. The horizontal axis counts something, so it is labelled at whole
/// numbers only. `chance` is the height that guessing would reach.
pub fn lines(
    title: &str,
    [across, up]: [&str; 2],
    series: &[Series],
    chance: Option<f64>,
) -> Result<String> {
    draw(title, 372.max(102 + 22 * series.len() as u32), |canvas| {
        let points = || series.iter().flat_map(|series| &series.points);
        let ends = series.iter().flat_map(|series| series.intervals.concat());
        let heights = points().map(|at| at.1).chain(ends).chain(chance);
        let ranges = (padded(points().map(|at| at.0)), padded(heights));
        let right = 32 + label_room(series.iter().map(|series| &series.label)).max(70);
        let key = |index: usize| ((WIDTH - right) as i32 + 26, 66 + 22 * index as i32);
        let mut chart = axes(canvas, [70, right], ranges.0.clone(), ranges.1)?;
        let whole = |x: &f64| if (x - x.round()).abs() < 1e-6 { tick(x) } else { String::new() };
        (chart.configure_mesh().disable_x_mesh().x_desc(across).y_desc(up).y_labels(7))
            .set_all_tick_mark_size(0)
            .light_line_style(TRANSPARENT)
            .bold_line_style(GRID)
            .axis_style(GRID)
            .label_style(font(HPos::Left))
            .x_label_offset(0)
            .x_label_formatter(&whole)
            .y_label_formatter(&tick)
            .draw()?;
        if let Some(chance) = chance {
            let [start, end] =
                [ranges.0.start, ranges.0.end].map(|x| chart.backend_coord(&(x, chance)));
            let (x, y) = key(series.len());
            dashes(canvas, start, end)?;
            dashes(canvas, (x - 7, y), (x + 7, y))?;
            canvas.draw_text("chance", &font(HPos::Left), (x + 12, y))?;
        }
        for (index, Series { label, points, intervals }) in series.iter().enumerate() {
            // Lines share their places along the axis, where their intervals would hide each other.
            let step = if intervals.len() > 1 { (40 / series.len() as i32).min(6) } else { 0 };
            let shift = step * (2 * index as i32 + 1 - series.len() as i32) / 2;
            let at = |point: (f64, f64)| {
                let (x, y) = chart.backend_coord(&point);
                (x + shift, y)
            };
            for (&(x, _), ends) in points.iter().zip(intervals) {
                let bar = ends.map(|end| at((x, end)));
                canvas.draw(&PathElement::new(bar, colour(index).mix(0.5).stroke_width(2)))?;
            }
            let path: Vec<_> = points.iter().copied().map(at).collect();
            canvas.draw(&PathElement::new(path.clone(), colour(index).stroke_width(2)))?;
            let key = key(index);
            // Once the colours repeat, the marks are hollow.
            let mark =
                ShapeStyle { filled: index < COLOURS.len(), ..colour(index).stroke_width(2) };
            for point in path.into_iter().filter(|_| points.len() <= 30).chain([key]) {
                canvas.draw(&Circle::new(point, 5, mark))?;
            }
            canvas.draw_text(&shortened(label), &font(HPos::Left), (key.0 + 12, key.1))?;
        }
        Ok(())
    })
}

/// Draws a line of text and a divided bar in each row.
pub fn shares(title: &str, splits: &[Split]) -> Result<String> {
    draw(title, 56 + 54 * splits.len() as u32, |canvas| {
        for (top, Split { label, parts }) in (56..).step_by(54).zip(splits) {
            canvas.draw_text(&clipped(label, 118), &font(HPos::Left), (16, top))?;
            let mut start = 16.0;
            for (name, share, stands_out) in parts {
                let length = share * f64::from(WIDTH - 32);
                let corners = [(start as i32, top + 11), ((start + length) as i32 - 2, top + 35)];
                let fill = if *stands_out { RGBColor(0xa8, 0xe0, 0xc8) } else { GRID };
                canvas.draw(&Rectangle::new(corners, fill.filled()))?;
                let name = clipped(name, (length / LETTER_WIDTH - 1.0) as usize);
                canvas.draw_text(&name, &font(HPos::Left), (start as i32 + 6, top + 23))?;
                start += length;
            }
        }
        Ok(())
    })
}

fn draw(title: &str, height: u32, content: impl Fn(&Canvas) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let heading = ("sans-serif", 19, FontStyle::Bold).into_font().color(&INK);
        canvas.draw_text(&clipped(title, 90), &heading, (16, 14))?;
        content(&canvas)?;
        canvas.present()?;
    }
    Ok(svg)
}

fn axes<'a, 'b>(
    canvas: &'a Canvas<'b>,
    [left, right]: [u32; 2],
    across: Range<f64>,
    up: Range<f64>,
) -> Result<Chart<'a, 'b>> {
    let mut builder = ChartBuilder::on(canvas);
    builder.margin_top(58).margin_bottom(8).margin_left(left - 60).margin_right(right);
    Ok(builder.x_label_area_size(46).y_label_area_size(60).build_cartesian_2d(across, up)?)
}

/// Draws a level or upright line from its left or top end.
fn dashes(canvas: &Canvas, start: (i32, i32), end: (i32, i32)) -> Result<()> {
    let along = |by: i32| ((start.0 + by).min(end.0), (start.1 + by).min(end.1));
    for by in (0..(end.0 - start.0).max(end.1 - start.1)).step_by(9) {
        canvas.draw(&PathElement::new([along(by), along(by + 5)], INK))?;
    }
    Ok(())
}

/// Drops the middle of a long label, since labels that begin alike differ at their ends.
fn shortened(label: &str) -> String {
    let letters = Vec::from_iter(one_line(label).chars());
    match letters.len() {
        ..=LABEL_LENGTH => clipped(label, LABEL_LENGTH),
        all => {
            let end =
                clipped(String::from_iter(&letters[all - LABEL_LENGTH / 2..]), LABEL_LENGTH / 2);
            clipped(label, LABEL_LENGTH / 2) + &end
        }
    }
}

/// The width that the longest of these labels needs.
fn label_room<'a>(labels: impl Iterator<Item = &'a String>) -> u32 {
    let longest = labels.map(|label| console::measure_text_width(&shortened(label))).max();
    24 + (longest.unwrap_or(0) as f64 * LETTER_WIDTH) as u32
}

fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
    match values.fold([f64::INFINITY, f64::NEG_INFINITY], widen) {
        [low, high] if high - low > 1e-6 => low - (high - low) * 0.06..high + (high - low) * 0.06,
        [only, _] if only.is_finite() => only - 1.0..only + 1.0,
        _ => 0.0..1.0,
    }
}

fn font(side: HPos) -> TextStyle<'static> {
    ("sans-serif", 16).into_font().color(&INK).pos(Pos::new(side, VPos::Center))
}

fn colour(index: usize) -> RGBColor {
    COLOURS[index % COLOURS.len()]
}

fn tick(value: &f64) -> String {
    ((value * 1e6).round() / 1e6 + 0.0).to_string()
}
