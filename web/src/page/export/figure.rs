//! The playground's panels as one figure.

use anyorder_shared::RunSpec;

use super::svg::{Paint, Svg, clipped};
use crate::part::grid::cells_across;
use crate::part::marks::Marks;
use crate::state::answers::Answer;
use crate::state::choice::conditions;
use anyorder_shared::metrics::{Answered, Survey};

const MARGIN: f64 = 24.0;
const WIDTH: f64 = 340.0;
const CELL_HEIGHT: f64 = 34.0;

/// What one panel of the figure shows.
pub struct FigurePanel {
    pub spec: RunSpec,
    pub answer: Answer,
    pub survey: Survey<Answer>,
}

/// Draws `panels` side by side as SVG. They must all answer the same question.
pub fn draw(model: &str, panels: &[FigurePanel], right: Option<&str>) -> String {
    let mut svg = Svg::default();
    let width = MARGIN + (WIDTH + MARGIN) * panels.len() as f64;
    let question = panels.first().map_or("", |panel| panel.answer.question.text());
    svg.text([MARGIN, 32.0], 16.0, "start", Paint::Ink, &clipped(question, (width / 9.0) as usize));
    svg.text([MARGIN, 52.0], 12.0, "start", Paint::Muted, model);
    if let Some(passage) = panels.first().and_then(|panel| panel.answer.question.context()) {
        let line = clipped(&format!("Passage: {passage}"), (width / 7.0) as usize);
        svg.text([MARGIN, 67.0], 12.0, "start", Paint::Muted, &line);
    }
    let lefts = (0..).map(|index| MARGIN + (WIDTH + MARGIN) * f64::from(index));
    let bottoms =
        panels.iter().zip(lefts).map(|(panel, left)| draw_panel(&mut svg, panel, left, right));
    let height = bottoms.fold(0.0, f64::max) + MARGIN;
    svg.finish([width, height], question)
}

/// Draws one panel, and returns the y coordinate of its bottom edge.
fn draw_panel(svg: &mut Svg, panel: &FigurePanel, left: f64, right: Option<&str>) -> f64 {
    let FigurePanel { spec, answer, survey } = panel;
    let (options, mut y) = (answer.question.options(), 88.0);
    let marks = Marks::of(options);
    let paint = |option: &str| marks.get(option).map_or(Paint::Muted, Paint::Mark);
    let glyph = |option: &str| marks.get(option).map(|mark| mark.glyph()).unwrap_or_default();
    svg.text([left, y], 15.0, "start", Paint::Ink, spec.method.title());
    let recorded = if answer.timing.is_none() { " · recorded" } else { "" };
    svg.text([left, y + 17.0], 11.0, "start", Paint::Muted, &(conditions(spec) + recorded));
    y += 44.0;

    for (option, &probability) in options.iter().zip(&answer.outcome.scores.probabilities) {
        let is_right = if Some(&**option) == right { " ✓" } else { "" };
        let chosen = if option == answer.choice() { "answer · " } else { "" };
        svg.text([left, y], 12.0, "start", paint(option), &glyph(option));
        svg.text([left + 18.0, y], 12.0, "start", Paint::Ink, &(clipped(option, 34) + is_right));
        svg.text(
            [left + WIDTH, y],
            12.0,
            "end",
            Paint::Ink,
            &format!("{chosen}{:.1}%", 100.0 * probability),
        );
        svg.rectangle([left, y + 6.0, WIDTH, 6.0], Paint::Track);
        svg.rectangle([left, y + 6.0, WIDTH * probability, 6.0], paint(option));
        y += 32.0;
    }

    let across = cells_across(survey);
    let (cell, chosen_order) = (WIDTH / across as f64, answer.chosen_order());
    for (index, cell_answer) in survey.0.iter().enumerate() {
        let (x, top) =
            (left + cell * (index % across) as f64, y + CELL_HEIGHT * (index / across) as f64);
        let shown = cell_answer.question.options();
        svg.rectangle([x, top, cell - 3.0, CELL_HEIGHT - 3.0], paint(cell_answer.choice()));
        let ember = if chosen_order.as_deref() == Some(shown) { " EMBER" } else { "" };
        let middle = x + (cell - 3.0) / 2.0;
        svg.text(
            [middle, top + 14.0],
            10.0,
            "middle",
            Paint::Paper,
            &(glyph(cell_answer.choice()) + ember),
        );
        let order = Vec::from_iter(shown.iter().map(|option| glyph(option))).join(" ");
        svg.text([middle, top + 26.0], 7.0, "middle", Paint::Paper, &order);
    }
    y += CELL_HEIGHT * survey.0.len().div_ceil(across) as f64;
    for line in [
        survey.verdict(),
        survey.movement(),
        "Each cell has an answer above the order that gave it.".into(),
    ] {
        y += 16.0;
        svg.text([left, y], 11.0, "start", Paint::Ink, &line);
    }
    y
}
