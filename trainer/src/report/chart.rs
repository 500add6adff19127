//! The three kinds of chart, drawn as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::{Shift, types::RangedCoordf64};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::text::clipped;

const WIDTH: u32 = 820;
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
    pub ends: [f64; 2],
    pub dots: Vec<f64>,
}

/// A line of [`lines`]. A short one has its points marked.
pub struct Series {
    pub label: String,
    pub points: Vec<(f64, f64)>,
}

/// A row of [`shares`].
pub struct Split {
    pub label: String,
    /// Each part's name, its share of 1, and whether it stands out.
    pub parts: Vec<(String, f64, bool)>,
}

/// Draws a value and its range in each row, on one axis.
pub fn ranges(title: &str, axis: &str, spans: &[Span]) -> Result<String> {
    draw(title, 100 + 34 * spans.len() as u32, |canvas| {
        let across = padded(spans.iter().flat_map(|span| span.ends));
        let mut chart = axes(canvas, [250, 150], across, 0.0..spans.len() as f64)?;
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
            canvas.draw(&PathElement::new([at(*low), at(*high)], colour.stroke_width(2)))?;
            for (x, y) in [at(*low), at(*high)] {
                canvas.draw(&PathElement::new([(x, y - 7), (x, y + 7)], colour.stroke_width(2)))?;
            }
            for &dot in dots {
                canvas.draw(&Circle::new(at(dot), 3, colour.mix(0.3).filled()))?;
            }
            canvas.draw(&Circle::new(at(*value), 6, colour.filled()))?;
            let range =
                if low < high { format!(" ({low:.1} to {high:.1})") } else { String::new() };
            let (y, figures) = (at(*value).1, format!("{value:.1}{range}"));
            canvas.draw_text(&clipped(label, 30), &font(HPos::Right), (240, y))?;
            canvas.draw_text(&figures, &font(HPos::Left), (WIDTH as i32 - 138, y))?;
        }
        Ok(())
    })
}

/// Draws a line for each series. The horizontal axis counts something, so it is labelled at whole
/// numbers only.
pub fn lines(title: &str, [across, up]: [&str; 2], series: &[Series]) -> Result<String> {
    draw(title, 360.max(80 + 22 * series.len() as u32), |canvas| {
        let points = || series.iter().flat_map(|series| &series.points);
        let ranges = (padded(points().map(|at| at.0)), padded(points().map(|at| at.1)));
        let mut chart = axes(canvas, [70, 260], ranges.0, ranges.1)?;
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
        for (index, Series { label, points }) in series.iter().enumerate() {
            let path: Vec<_> = points.iter().map(|point| chart.backend_coord(point)).collect();
            canvas.draw(&PathElement::new(path.clone(), colour(index).stroke_width(2)))?;
            let key = (WIDTH as i32 - 240, 58 + 22 * index as i32);
            // Once the colours repeat, the marks are hollow.
            let mark =
                ShapeStyle { filled: index < COLOURS.len(), ..colour(index).stroke_width(2) };
            for point in path.into_iter().filter(|_| points.len() <= 30).chain([key]) {
                canvas.draw(&Circle::new(point, 5, mark))?;
            }
            canvas.draw_text(&clipped(label, 32), &font(HPos::Left), (key.0 + 12, key.1))?;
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
                let name = clipped(name, (length / 7.2 - 1.0) as usize);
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
    builder.margin_top(46).margin_bottom(8).margin_left(left - 60).margin_right(right);
    Ok(builder.x_label_area_size(46).y_label_area_size(60).build_cartesian_2d(across, up)?)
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
