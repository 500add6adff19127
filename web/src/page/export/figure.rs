//! The playground's panels as one figure, for a paper. No text in it is cut short.

use anyorder_shared::Question;
use anyorder_shared::metrics::{Answered, Survey};
use anyorder_web::browser::Result;

use super::ruler::Ruler;
use super::svg::{Paint, Svg};
use crate::part::grid::cells_across;
use crate::part::marks::Marks;
use crate::state::answers::Answer;

const MARGIN: f64 = 20.0;
const PANEL_WIDTH: f64 = 330.0;
/// More panels in a row would make the type too small at the width of a page.
const PANELS_ACROSS: usize = 3;
const LINE_SPACING: f64 = 1.3;
/// The room that the score and the probability take beside an option.
const NUMBERS_WIDTH: f64 = 114.0;

pub struct Figure {
    pub model: String,
    pub question: Question,
    pub right: Option<String>,
    pub panels: Vec<FigurePanel>,
}

pub struct FigurePanel {
    pub title: String,
    /// The adapter and the template, and any warning about them.
    pub notes: Vec<String>,
    /// A panel without an answer keeps its place, and says why it has none.
    pub answer: Result<Answer>,
    pub survey: Option<Survey<Answer>>,
    pub ember_order: Option<Vec<String>>,
}

/// A drawing, and the place in it where the next thing goes.
struct Pen {
    svg: Svg,
    ruler: Ruler,
    marks: Marks,
    left: f64,
    y: f64,
}

pub fn draw(Figure { model, question, right, panels }: &Figure) -> String {
    // Four panels make two rows of two, and not three and one.
    let across = panels.len().div_ceil(panels.len().div_ceil(PANELS_ACROSS).max(1)).max(1);
    let inner = (PANEL_WIDTH + MARGIN) * across as f64 - MARGIN;
    let marks = Marks::of(question.options());
    let mut pen = Pen { svg: Svg::default(), ruler: Ruler::new(), marks, left: MARGIN, y: MARGIN };
    pen.paragraph(question.context().unwrap_or_default(), 13.0, Paint::Muted, inner);
    pen.paragraph(question.text(), 16.0, Paint::Ink, inner);

    let mut numbers = 1..;
    for row in panels.chunks(across) {
        let top = pen.y + 14.0;
        // The panels of a row share their lines, so that their bars and grids can be compared.
        pen.y = top;
        let numbers = Vec::from_iter(numbers.by_ref().take(row.len()));
        pen.side_by_side(row, |pen, index, panel| pen.heading(numbers[index], panel));
        pen.side_by_side(row, |pen, _, panel| match &panel.answer {
            Ok(answer) => pen.bars(answer, right.as_deref()),
            Err(cause) => pen.paragraph(cause, 12.0, Paint::Ink, PANEL_WIDTH),
        });
        pen.side_by_side(row, |pen, _, panel| {
            panel.survey.iter().for_each(|survey| pen.grid(survey, panel.ember_order.as_deref()))
        });
    }
    pen.y += 10.0;
    let mut legend = format!(
        "{model}. A score is a mean log-probability, and the probabilities are the scores' softmax. \
         Each cell has an answer above the order that gave it."
    );
    legend += if right.is_some() { " ✓ marks the right option." } else { "" };
    legend += if panels.iter().any(|own| own.ember_order.is_some()) {
        " E marks EMBER's order."
    } else {
        ""
    };
    pen.paragraph(&legend, 11.0, Paint::Muted, inner);
    pen.svg.finish([inner + 2.0 * MARGIN, pen.y + MARGIN], question.text())
}

impl Pen {
    fn paragraph(&mut self, text: &str, size: f64, paint: Paint, width: f64) {
        for line in self.ruler.lines(text, size, width) {
            self.svg.text([self.left, self.y + size], size, "start", paint, &line);
            self.y += size * LINE_SPACING;
        }
    }

    /// Draws a part of each panel from the same height, and goes on below the tallest.
    fn side_by_side(&mut self, row: &[FigurePanel], part: impl Fn(&mut Self, usize, &FigurePanel)) {
        let (top, mut bottom) = (self.y, self.y);
        for (index, panel) in row.iter().enumerate() {
            (self.left, self.y) = (MARGIN + (PANEL_WIDTH + MARGIN) * index as f64, top);
            part(self, index, panel);
            bottom = bottom.max(self.y);
        }
        (self.left, self.y) = (MARGIN, bottom + 4.0);
    }

    fn heading(&mut self, number: usize, panel: &FigurePanel) {
        self.paragraph(&format!("{number}. {}", panel.title), 15.0, Paint::Ink, PANEL_WIDTH);
        panel.notes.iter().for_each(|note| self.paragraph(note, 11.0, Paint::Muted, PANEL_WIDTH));
    }

    fn bars(&mut self, answer: &Answer, right: Option<&str>) {
        let (left, scores) = (self.left, &answer.outcome.scores);
        let columns = [left + PANEL_WIDTH - 62.0, left + PANEL_WIDTH];
        for (x, name) in columns.into_iter().zip(["score", "probability"]) {
            self.svg.text([x, self.y + 10.0], 10.0, "end", Paint::Muted, name);
        }
        self.y += 14.0;
        for (slot, option) in answer.question.options().iter().enumerate() {
            let (paint, glyph) = self.mark(option);
            let (baseline, probability) = (self.y + 12.0, scores.probabilities[slot]);
            self.svg.text([left, baseline], 12.0, "start", paint, &glyph);
            let numbers =
                [format!("{:.3}", scores.scores[slot]), format!("{:.1}%", 100.0 * probability)];
            for (x, number) in columns.into_iter().zip(numbers) {
                self.svg.text([x, baseline], 12.0, "end", Paint::Ink, &number.replace('-', "−"));
            }
            let tick = if Some(&**option) == right { " ✓" } else { "" };
            let chosen = if slot == scores.choice { " (answer)" } else { "" };
            self.left = left + 18.0;
            self.paragraph(
                &[option, tick, chosen].concat(),
                12.0,
                Paint::Ink,
                PANEL_WIDTH - 18.0 - NUMBERS_WIDTH,
            );
            self.svg.rectangle([left, self.y + 2.0, PANEL_WIDTH, 6.0], Paint::Track);
            self.svg.rectangle([left, self.y + 2.0, PANEL_WIDTH * probability, 6.0], paint);
            (self.left, self.y) = (left, self.y + 14.0);
        }
    }

    fn grid(&mut self, survey: &Survey<Answer>, ember_order: Option<&[String]>) {
        let across = cells_across(survey);
        let width = (PANEL_WIDTH + 3.0) / across as f64 - 3.0;
        for row in survey.0.chunks(across) {
            let mut height = 0.0;
            for (index, answer) in row.iter().enumerate() {
                let (x, shown) =
                    (self.left + (width + 3.0) * index as f64, answer.question.options());
                let order =
                    Vec::from_iter(shown.iter().map(|option| self.mark(option).1)).join(" ");
                let (lines, (paint, glyph)) =
                    (self.ruler.lines(&order, 9.0, width), self.mark(answer.choice()));
                height = 22.0 + 11.0 * lines.len() as f64;
                self.svg.rectangle([x, self.y, width, height], paint);
                let middle = x + width / 2.0;
                self.svg.text([middle, self.y + 14.0], 13.0, "middle", Paint::Paper, &glyph);
                for (number, line) in (0..).zip(lines) {
                    let baseline = self.y + 28.0 + 11.0 * f64::from(number);
                    self.svg.text([middle, baseline], 9.0, "middle", Paint::Paper, &line);
                }
                if ember_order == Some(shown) {
                    self.svg.text([x + 3.0, self.y + 12.0], 11.0, "start", Paint::Paper, "E");
                }
            }
            self.y += height + 3.0;
        }
        for line in [survey.verdict(), survey.movement()] {
            self.paragraph(&line, 11.0, Paint::Ink, PANEL_WIDTH);
        }
    }

    fn mark(&self, option: &str) -> (Paint, String) {
        self.marks
            .get(option)
            .map_or((Paint::Muted, String::new()), |mark| (Paint::Mark(mark), mark.glyph()))
    }
}
