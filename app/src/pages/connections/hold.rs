//! Holding a connection for maintenance, and releasing it.

use leptos::prelude::*;
use model::ConnectionView;

use crate::{
    components::{
        dialog::{Dialog, PostButton, ViewButton},
        field::Field,
    },
    web::{context::may_operate, draft::Draft, link::Link},
};

fn link(connection: &ConnectionView, dialog: &str) -> Link {
    Link::connection(&connection.name).with("dialog", dialog)
}

pub fn button(connection: &ConnectionView) -> Option<AnyView> {
    (may_operate() && connection.hold.is_none()).then(|| {
        view! { <div id="open-hold"><ViewButton to=link(connection, "hold") label="Hold" /></div> }.into_any()
    })
}

pub fn panel(connection: &ConnectionView) -> Option<AnyView> {
    let hold = connection.hold.as_ref()?;
    let waiting = Link::monitor()
        .with("state", "live")
        .with("connection", &connection.name);
    let release = may_operate()
        .then(|| view! { <PostButton to=link(connection, "release") label="Release" /> });
    let icon = if hold.quiet { "completed" } else { "running" };
    Some(
        view! {
            <section id="hold" class="card" aria-label="Hold">
                <h2>{format!("The connection is {}", hold.hold.phrase())}</h2>
                <p data-icon=icon role="status">{hold.activity()}</p>
                <div class="actions"><a class="button" href=waiting.href()>"Show the instances"</a> {release}</div>
            </section>
        }
        .into_any(),
    )
}

pub fn dialog(connection: &ConnectionView, draft: &Draft) -> AnyView {
    let note = Field::new(draft, "note", "Note")
        .hint("Why, for those who find their work waiting.")
        .text();
    let (title, to) = (
        format!("Hold {}", connection.name),
        link(connection, "hold"),
    );
    view! {
        <Dialog id="hold-dialog" title to draft submit="Hold connection">
            <p>
                "Mappings that use it stop at their next commit, running statements finish, and new work \
                 waits. No attempt is spent, and everything goes on when you release it."
            </p>
            {note}
        </Dialog>
    }
    .into_any()
}
