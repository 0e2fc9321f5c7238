//! What all the readers share: the problems so far, and what they have learned of the file.

use std::{collections::BTreeMap, rc::Rc};

use model::Problem;

use crate::{
    ListedFile, Use, UseKind,
    language::Reference,
    parameter::ParameterType,
    redact::UrlPassword,
    suggest,
    yaml::{Node, location_after, problem},
};

const MAX_PROBLEMS: usize = 50;

pub(super) struct Reader<'a> {
    text: &'a str,
    problems: Vec<Problem>,
    /// The name that the file gives its workflow.
    pub workflow: Option<String>,
    pub parameters: BTreeMap<String, ParameterType>,
    pub passwords: Vec<UrlPassword>,
    pub files: Vec<ListedFile>,
    pub uses: Vec<Use>,
    /// The names that the task being read uses. They are checked once the graph is known.
    pub mentions: Vec<Mention>,
}

pub(super) struct Mention {
    pub node: Rc<Node>,
    pub reference: Reference,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            problems: Vec::new(),
            workflow: None,
            parameters: BTreeMap::new(),
            passwords: Vec::new(),
            files: Vec::new(),
            uses: Vec::new(),
            mentions: Vec::new(),
        }
    }

    pub fn finish<T>(mut self, read: Option<T>) -> Result<(T, Vec<UrlPassword>), Vec<Problem>> {
        match read {
            Some(read) if self.problems.is_empty() => Ok((read, self.passwords)),
            _ => {
                self.problems.sort_by_key(|problem| problem.location);
                if self.is_full() {
                    self.problems.push(Problem {
                        field: None,
                        location: self.problems.last().and_then(|last| last.location),
                        message: format!("Checking stopped at {MAX_PROBLEMS} problems, so there may be more. Fix these, and check again."),
                    });
                }
                Err(self.problems)
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.problems.len() >= MAX_PROBLEMS
    }

    pub fn report(&mut self, node: &Node, message: impl Into<String>) {
        self.push(problem(node.location, message));
    }

    /// Points at `excerpt` inside the node, which matters in a long script or body.
    pub fn report_within(&mut self, node: &Node, excerpt: &str, message: String) {
        match self.text[node.bytes.clone()].find(excerpt) {
            Some(offset) if !self.is_full() => {
                let location = location_after(&self.text[..node.bytes.start + offset]);
                self.push(problem(location, message));
            }
            _ => self.report(node, message),
        }
    }

    fn push(&mut self, problem: Problem) {
        // An alias repeats its anchor's problems.
        if !self.is_full() && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    pub fn refuse<T>(&mut self, node: &Node, message: impl Into<String>) -> Option<T> {
        self.report(node, message);
        None
    }

    pub fn accept<T>(&mut self, node: &Node, outcome: Result<T, String>) -> Option<T> {
        outcome.map_err(|message| self.report(node, message)).ok()
    }

    pub fn unsupported(&mut self, node: &Node, what: &str, advice: &str) {
        self.report(
            node,
            format!("{what} is not supported in this release. {advice}"),
        );
    }

    /// Reports that `node` is not `what`, and offers the nearest of `known`.
    pub fn unknown<'k>(&mut self, node: &Node, what: &str, known: impl Iterator<Item = &'k str>) {
        if !self.is_full() {
            let advice = suggest::instead_of(node.scalar().unwrap_or_default(), known);
            self.report(node, format!("{} is not {what}. {advice}", node.shown()));
        }
    }

    /// Keeps the name that `node` gives, for a deploy to look up.
    pub fn note_use(&mut self, kind: UseKind, node: &Node) {
        self.uses.push(Use {
            kind,
            name: node.scalar().unwrap_or_default().to_owned(),
            location: node.location,
        });
    }

    pub fn mention(&mut self, node: &Rc<Node>, references: &[Reference]) {
        self.mentions
            .extend(references.iter().map(|reference| Mention {
                node: node.clone(),
                reference: reference.clone(),
            }));
    }
}
