//! A field for each column that a template shows.

use anyorder_shared::RunSpec;
use leptos::prelude::*;

use crate::state::choice::columns_of;
use crate::state::draft::Field;
use crate::state::editor::EditorState;

#[component]
pub fn ColumnFields(editor: EditorState, specs: Memo<Vec<RunSpec>>) -> impl IntoView {
    let names = Memo::new(move |_| columns_of(&specs.read()));
    let field = move |name: String| {
        let (label, shown, typed) = (format!("{{{name}}}"), name.clone(), name.clone());
        let value = move || editor.draft.read().columns.get(&shown).cloned().unwrap_or_default();
        let type_in =
            move |event| editor.type_in(Field::Column(typed.clone()), event_target_value(&event));
        view! {
            <label class="column" data-column=name>
                <code>{label}</code>
                <textarea rows="1" placeholder="The template shows this" prop:value=value on:input=type_in />
            </label>
        }
    };
    move || names.get().into_iter().map(field).collect_view()
}
