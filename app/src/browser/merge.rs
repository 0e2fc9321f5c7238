//! Makes the open page match a newly fetched one, by changing as few nodes as it can.
//!
//! Nodes are never moved, because a move loses focus. An element that may come and go beside
//! others of its kind needs an `id`.

use leptos::prelude::{document, window};
use wasm_bindgen::JsCast;
use web_sys::{Document, Element, FormData, HtmlDialogElement, HtmlInputElement, Node};

use super::{find_all, items};

/// Attributes that record what the user is doing, which the server does not know.
const USERS_ATTRIBUTES: [&str; 2] = ["open", "aria-busy"];

/// Updates the elements that match `selector`. `sent` is the form that `fresh` answers.
pub fn regions(selector: &str, fresh: &Document, sent: Option<&FormData>) {
    document().set_title(&fresh.title());
    for region in find_all::<Element>(selector) {
        if let Some(new) = fresh.get_element_by_id(&region.id()) {
            merge_element(&region, &new, sent);
        }
    }
}

fn merge_element(old: &Element, new: &Element, sent: Option<&FormData>) {
    if old.has_attribute("data-log") && is_being_read(old) {
        return;
    }
    if let (Some(input), Some(sent)) = (old.dyn_ref::<HtmlInputElement>(), sent) {
        take_servers_value(input, new, sent);
    }
    // Equal markup can still hide a field whose typed text must give way.
    if sent.is_some() || !old.is_equal_node(Some(new)) {
        merge_attributes(old, new);
        merge_children(old, new, sent);
    }
}

/// A log's tail slides, so it holds still while it is scrolled back or has a selection.
fn is_being_read(log: &Element) -> bool {
    let selection = window().get_selection().ok().flatten();
    let selected =
        selection.is_some_and(|it| !it.is_collapsed() && log.contains(it.anchor_node().as_ref()));
    selected || log.scroll_top() < 0
}

/// Typed text gives way only to a value that the server changed, as Reset to Default does.
fn take_servers_value(input: &HtmlInputElement, new: &Element, sent: &FormData) {
    let typed = sent.get(&input.name()).as_string();
    if let (Some(typed), Some(value)) = (typed, new.get_attribute("value"))
        && typed != value
    {
        input.set_value(&value);
    }
}

fn merge_attributes(old: &Element, new: &Element) {
    let names = old.get_attribute_names().concat(&new.get_attribute_names());
    for name in names.iter().filter_map(|name| name.as_string()) {
        let value = new.get_attribute(&name);
        let opens_details = name == "open" && value.is_some() && new.tag_name() == "DETAILS";
        let is_users = USERS_ATTRIBUTES.contains(&name.as_str()) && !opens_details;
        if !is_users && old.get_attribute(&name) != value {
            _ = match value {
                Some(value) => old.set_attribute(&name, &value),
                None => old.remove_attribute(&name),
            };
        }
    }
}

struct Child {
    node: Node,
    /// Children with the same key are the same thing at two moments.
    key: String,
    has_id: bool,
}

fn children(parent: &Element) -> Vec<Child> {
    let describe = |node: Node| {
        let attribute = |name| node.dyn_ref::<Element>()?.get_attribute(name);
        let (id, class) = (attribute("id"), attribute("class"));
        Child {
            has_id: id.is_some(),
            key: node.node_name() + " " + &id.or(class).unwrap_or_default(),
            node,
        }
    };
    let nodes = items::<Node>(&parent.child_nodes()).into_iter();
    let content = nodes.filter(|node| node.node_type() != Node::COMMENT_NODE);
    content.map(describe).collect()
}

fn merge_children(old: &Element, new: &Element, sent: Option<&FormData>) {
    let wanted = children(new);
    let (mut present, gone): (Vec<_>, Vec<_>) = children(old)
        .into_iter()
        .partition(|child| !child.has_id || wanted.iter().any(|it| it.key == child.key));
    gone.into_iter().for_each(remove);

    for child in wanted {
        // A child without an id is not sought beyond one that has an id, which must stay.
        let found = present
            .iter()
            .take_while(|it| child.has_id || !it.has_id)
            .position(|it| it.key == child.key);
        match found {
            Some(index) => {
                present.drain(..index).for_each(remove);
                merge_node(&present.remove(0).node, &child.node, sent);
            }
            None => _ = old.insert_before(&child.node, present.first().map(|it| &it.node)),
        }
    }
    present.into_iter().for_each(remove);
}

fn merge_node(old: &Node, new: &Node, sent: Option<&FormData>) {
    if old.node_type() == Node::ELEMENT_NODE {
        merge_element(old.unchecked_ref(), new.unchecked_ref(), sent);
    } else if !old.is_equal_node(Some(new)) {
        old.set_node_value(new.node_value().as_deref());
    }
}

fn remove(child: Child) {
    // Closing first gives the focus back to the button that opened it.
    if let Some(dialog) = child.node.dyn_ref::<HtmlDialogElement>() {
        dialog.close();
    }
    if let Some(parent) = child.node.parent_node() {
        _ = parent.remove_child(&child.node);
    }
}
