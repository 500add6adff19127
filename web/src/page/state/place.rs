//! Where in the app the visitor is. Each change of it is an entry in the browser's history.

/// The lesson's steps. Links count them, so a new one goes at the end.
pub const STEP_LABELS: [&str; 7] = ["The flip", "Why", "SBP", "Tuning", "EMBER", "Cost", "Predict"];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    pub tab: Tab,
    /// The lesson's step, counted from 0. It is remembered while another tab is open.
    pub step: usize,
    /// Whether the lesson is set in large type, for a projector.
    pub is_presenting: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tab {
    #[default]
    Lesson,
    Playground,
    Text,
    Quiz,
    Results,
    Models,
}

impl Place {
    /// The place without what is only remembered.
    pub fn visible(self) -> Self {
        if self.tab == Tab::Lesson { self } else { Self { tab: self.tab, ..Self::default() } }
    }
}

impl Tab {
    pub const ALL: [Self; 6] =
        [Self::Lesson, Self::Playground, Self::Text, Self::Quiz, Self::Results, Self::Models];

    /// The tab's name in links, which must not change.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lesson => "lesson",
            Self::Playground => "playground",
            Self::Text => "text",
            Self::Quiz => "quiz",
            Self::Results => "results",
            Self::Models => "models",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Lesson => "Lesson",
            Self::Playground => "Playground",
            Self::Text => "Free text",
            Self::Quiz => "Check my quiz",
            Self::Results => "Results",
            Self::Models => "Models",
        }
    }
}
