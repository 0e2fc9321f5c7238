//! Boxes and arrows as SVG. It is written as text, since a view for each part of a thousand boxes
//! would take many times as long.

use std::fmt::Write;

use html_escape::encode_double_quoted_attribute as escaped;
use model::TaskView;

use super::graph_layout::{self, NODE_HEIGHT, NODE_WIDTH};

const NAME_CHARACTERS: usize = 17;

/// One box, which is a link.
pub struct Node<'a> {
    pub id: String,
    pub href: String,
    pub icon: &'static str,
    /// Colours the box in place of its icon.
    pub fate: Option<&'static str>,
    pub name: &'a str,
    /// Its second line.
    pub word: String,
    /// Shown on hover, before `word`.
    pub title: String,
}

/// `nodes` has a box for each of `shape`, in the same order.
pub fn svg<'a>(
    label: &'static str,
    shape: &[TaskView],
    nodes: impl Iterator<Item = Node<'a>>,
) -> String {
    let layout = graph_layout::of(shape);
    let mut svg = format!(
        r#"<svg width="{}" height="{}" role="group" aria-label="{label}"><path class="edges" d="{}"/>"#,
        layout.width, layout.height, layout.edges
    );
    for (node, corner) in nodes.zip(&layout.corners) {
        draw(&mut svg, &node, *corner);
    }
    svg + "</svg>"
}

fn draw(svg: &mut String, node: &Node, (x, y): (usize, usize)) {
    let (name, icon, word) = (node.name, node.icon, escaped(&node.word));
    let short = match name.chars().nth(NAME_CHARACTERS) {
        Some(_) => format!("{name:.*}…", NAME_CHARACTERS - 1),
        None => name.to_owned(),
    };
    let fate = node.fate.map(|fate| format!(" data-fate=\"{fate}\""));
    write!(
        svg,
        "<a id=\"{}\" href=\"{}\" data-icon=\"{icon}\"{} transform=\"translate({x} {y})\">\
         <title>{}: {word}</title><rect width=\"{NODE_WIDTH}\" height=\"{NODE_HEIGHT}\" rx=\"6\"/>\
         <path d=\"M10 14h16v16H10z\"/><text x=\"34\" y=\"19\">{}</text><text x=\"34\" y=\"35\">{word}</text></a>",
        escaped(&node.id),
        escaped(&node.href),
        fate.unwrap_or_default(),
        escaped(&node.title),
        escaped(&short),
    )
    .expect("a string takes any text");
}
