//! The command line that gives a panel's numbers.

use anyorder_shared::Question;
use anyorder_shared::RunSpec;
use anyorder_shared::site::SiteModel;
use anyorder_shared::text::shell_command;

pub fn score(model: &SiteModel, spec: &RunSpec, question: &Question) -> String {
    let mut words = vec!["anyorder", "score", "--model", &model.name];
    words.extend(["--method", spec.method.name()]);
    match &spec.fitted {
        Some(fitted) => words.extend(["--fitted", fitted]),
        None => {
            words.extend(["--adapter", spec.adapter.as_deref().unwrap_or("none")]);
            words.extend(["--template", spec.template.name()]);
        }
    }
    words.extend(spec.keep_order.then_some("--keep-order"));
    words.extend(model.is_eight_bit.then_some(["--precision", "int8"]).into_iter().flatten());
    words.extend(["--", question.text()]);
    words.extend(question.options().iter().map(String::as_str));
    shell_command(words)
}
