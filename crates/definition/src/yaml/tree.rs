//! Builds nodes from the parser's events, within the limits on depth and aliases.

use std::{collections::HashMap, rc::Rc};

use serde_saphyr::granit_parser::{Event, Marker, ScalarStyle, Span};

use super::{Content, MAX_FILE_BYTES, Node, QUOTE_TEMPLATE, location, looks_like_url};

/// The most that a file may weigh once its aliases are written out.
const MAX_EXPANDED_BYTES: usize = 4 * MAX_FILE_BYTES;
const MAX_DEPTH: usize = 32;
pub const TOO_DEEP: &str = "Lists and keys are nested past the limit of 32 levels. Flatten them.";
/// Each `<<` in a chain adds a level, so this is looser. Dropping a node recurses through them all.
const MAX_EXPANDED_DEPTH: usize = 256;

/// Of a node with its aliases written out.
#[derive(Clone, Copy)]
struct Size {
    bytes: usize,
    depth: usize,
}

#[derive(Default)]
pub(super) struct Tree {
    open: Vec<Collection>,
    anchors: HashMap<usize, (Rc<Node>, Size)>,
    weight: usize,
    /// The last line that had a url without quotes.
    bare_url_line: Option<usize>,
    pub scalars: Vec<Rc<Node>>,
    pub root: Option<Rc<Node>>,
}

struct Collection {
    start: Marker,
    anchor: usize,
    weight_before: usize,
    deepest_child: usize,
    is_map: bool,
    children: Vec<Rc<Node>>,
}

impl Tree {
    pub fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), &'static str> {
        let tag = event.tag();
        if tag.is_some_and(|tag| !tag.is_yaml_core_schema_tag("str")) {
            return Err("YAML reads a leading ! as a tag. Put quotes around the value.");
        }
        let tagged = tag.is_some();
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                ..
            } => {
                let quoted = tagged || !matches!(style, ScalarStyle::Plain { .. });
                if value.contains('\0') {
                    return Err("A value cannot hold a NUL character. Remove it.");
                }
                let node = self.scalar(value.into_owned(), quoted, anchor_id != 0, span);
                let bytes = node.scalar().map_or(0, str::len) + 2;
                self.weight += bytes;
                self.add(node, anchor_id, Size { bytes, depth: 0 })
            }
            Event::Alias { anchor_id, .. } => {
                let anchor = self.anchors.get(&anchor_id).cloned();
                let (node, size) = anchor.ok_or("An alias cannot be inside its own anchor.")?;
                self.weight += size.bytes;
                self.add(node, 0, size)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(span, anchor_id, false),
            Event::MappingStart { anchor_id, .. } => self.begin(span, anchor_id, true),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            _ => Ok(()),
        }
    }

    fn scalar(&mut self, text: String, quoted: bool, anchored: bool, span: Span) -> Rc<Node> {
        let is_url = looks_like_url(&text);
        let sensitive = is_url || self.bare_url_line == Some(span.start.line());
        if is_url && !quoted {
            self.bare_url_line = Some(span.end.line());
        }
        let node = Rc::new(Node {
            content: Content::Scalar { text, quoted },
            location: location(span.start),
            bytes: span.byte_range().unwrap_or_default(),
            sensitive,
            anchored,
        });
        if !node.is_null() {
            self.scalars.push(node.clone());
        }
        node
    }

    fn begin(&mut self, span: Span, anchor: usize, is_map: bool) -> Result<(), &'static str> {
        if self.expects_key() {
            return Err(QUOTE_TEMPLATE);
        }
        if self.open.len() == MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.open.push(Collection {
            start: span.start,
            anchor,
            weight_before: self.weight,
            deepest_child: 0,
            is_map,
            children: Vec::new(),
        });
        self.weight += 2;
        Ok(())
    }

    fn end(&mut self) -> Result<(), &'static str> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let content = if open.is_map {
            let pairs = open.children.chunks_exact(2);
            Content::Map(pairs.map(|kv| (kv[0].clone(), kv[1].clone())).collect())
        } else {
            Content::List(open.children)
        };
        let node = Rc::new(Node {
            content,
            location: location(open.start),
            bytes: 0..0,
            sensitive: false,
            anchored: false,
        });
        let size = Size {
            bytes: self.weight - open.weight_before,
            depth: open.deepest_child + 1,
        };
        self.add(node, open.anchor, size)
    }

    fn expects_key(&self) -> bool {
        let parent = self.open.last();
        parent.is_some_and(|open| open.is_map && open.children.len().is_multiple_of(2))
    }

    fn add(&mut self, node: Rc<Node>, anchor: usize, size: Size) -> Result<(), &'static str> {
        if size.depth > MAX_EXPANDED_DEPTH {
            return Err("Aliases nest past the limit of 256 levels. Use fewer within each other.");
        }
        if self.weight > MAX_EXPANDED_BYTES {
            return Err("Aliases expand the file past the limit of 4 MiB. Use fewer of them.");
        }
        if self.expects_key() && node.scalar().is_none() {
            return Err("A key must be a name. Write it out in place of this alias.");
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.deepest_child = parent.deepest_child.max(size.depth);
                parent.children.push(node);
            }
            None if node.is_null() => {}
            None if self.root.is_none() => self.root = Some(node),
            None => return Err("A file holds one workflow. Move this one to its own file."),
        }
        Ok(())
    }
}
