use leptos::prelude::*;
use model::{MailView, counted};

use super::{
    status::{State, capitalized},
    time::shown,
};

/// One mail of a `<ul class="entries">`, with why it is unsent. `children` go on its right.
#[component]
pub fn MailEntry<'a>(mail: &'a MailView, #[prop(optional)] children: Option<Children>) -> AnyView {
    let (state, when) = match (mail.sent_at, mail.next_try_at) {
        (Some(at), _) => ("sent", format!("sent {}", shown(at))),
        (None, _) if mail.tries == 0 => ("queued", format!("queued {}", shown(mail.queued_at))),
        (None, next) => {
            let tried = counted(mail.tries.into(), "time");
            let next = next.map(|at| format!(", next at {}", shown(at)));
            (
                "unsent",
                format!("tried {tried}{}", next.unwrap_or_default()),
            )
        }
    };
    let to = match mail.to.as_slice() {
        [] => String::new(),
        addresses => format!(" to {}", addresses.join(", ")),
    };
    let error = mail.error.clone().filter(|_| mail.sent_at.is_none());
    view! {
        <li id=format!("mail-{}", mail.id.0) class="mail">
            <State word=state />
            <div>
                <p class="subject">{mail.subject.clone()}</p>
                <p class="muted">{format!("{}{to} · {when}", capitalized(mail.kind.as_str()))}</p>
                {error.map(|error| view! { <p class="problem">{error}</p> })}
            </div>
            {children.map(|children| children())}
        </li>
    }
    .into_any()
}
