//! Which task follows which.

use std::collections::HashMap;

use super::{fields::one_or_many, reader::Reader, task::Draft};
use crate::yaml::Node;

const MAX_CYCLE_SHOWN: usize = 10;

pub(super) struct Graph {
    pub positions: HashMap<String, usize>,
    pub after: Vec<Vec<usize>>,
    pub followers: Vec<Vec<usize>>,
    /// For each task, one bit for each task that it follows at any distance. `None` if the graph
    /// has a mistake, because nothing can then be said about order.
    ancestors: Option<Vec<Vec<u64>>>,
}

impl Graph {
    pub fn follows(&self, task: usize, other: usize) -> bool {
        let ancestors = self.ancestors.as_ref();
        ancestors.is_none_or(|bits| bits[task][other / 64] & (1 << (other % 64)) != 0)
    }
}

pub(super) fn resolve(reader: &mut Reader<'_>, drafts: &[Draft]) -> Graph {
    let positions = positions(reader, drafts);
    let mut is_whole = true;
    let mut after = Vec::with_capacity(drafts.len());
    for (position, draft) in drafts.iter().enumerate() {
        let mut earlier = Vec::new();
        if let Some(names) = &draft.after {
            for name in one_or_many(names) {
                let found = find(reader, drafts, &positions, draft, name);
                is_whole &= found.is_some();
                earlier.extend(found);
            }
        } else if position > 0 && drafts[position - 1].on_failure == draft.on_failure {
            earlier.push(position - 1);
        }
        earlier.sort_unstable();
        earlier.dedup();
        after.push(earlier);
    }
    let ancestors = ancestors(&after).map_err(|cycle| report_cycle(reader, drafts, cycle));
    let mut followers = vec![Vec::new(); after.len()];
    for (position, earlier) in after.iter().enumerate() {
        for &before in earlier {
            followers[before].push(position);
        }
    }
    Graph {
        positions,
        after,
        followers,
        ancestors: ancestors.ok().filter(|_| is_whole),
    }
}

fn positions(reader: &mut Reader<'_>, drafts: &[Draft]) -> HashMap<String, usize> {
    let mut positions = HashMap::with_capacity(drafts.len());
    for (position, draft) in drafts.iter().enumerate() {
        let Some(node) = &draft.name else { continue };
        let name = draft.name();
        let first = *positions.entry(name.to_owned()).or_insert(position);
        if first != position {
            let line = drafts[first].node.location.line;
            reader.report(
                node,
                format!("The task on line {line} is `{name}` too. Rename one."),
            );
        }
    }
    positions
}

fn find(
    reader: &mut Reader<'_>,
    drafts: &[Draft],
    positions: &HashMap<String, usize>,
    follower: &Draft,
    node: &Node,
) -> Option<usize> {
    let name = reader.text(node)?;
    let Some(&position) = positions.get(name) else {
        reader.unknown(node, "a task", positions.keys().map(String::as_str));
        return None;
    };
    if drafts[position].on_failure != follower.on_failure {
        let rule = "`after` cannot cross between `tasks` and `on_failure`";
        return reader.refuse(node, format!("{rule}. Take `{name}` out of it."));
    }
    Some(position)
}

/// Walks depth first, without recursion. The error is a cycle, each task following the next.
fn ancestors(after: &[Vec<usize>]) -> Result<Vec<Vec<u64>>, Vec<usize>> {
    let mut bits = vec![Vec::new(); after.len()];
    let mut visited = vec![false; after.len()];
    for root in 0..after.len() {
        if std::mem::replace(&mut visited[root], true) {
            continue;
        }
        let mut path = vec![(root, after[root].iter())];
        while let Some((task, unvisited)) = path.last_mut() {
            let task = *task;
            match unvisited.next().copied() {
                Some(next) if !visited[next] => {
                    visited[next] = true;
                    path.push((next, after[next].iter()));
                }
                Some(next) if bits[next].is_empty() => {
                    let path = path.iter().map(|(task, _)| *task);
                    return Err(path.skip_while(|task| *task != next).collect());
                }
                Some(_) => {}
                None => {
                    bits[task] = union(&bits, &after[task]);
                    path.pop();
                }
            }
        }
    }
    Ok(bits)
}

fn union(bits: &[Vec<u64>], parents: &[usize]) -> Vec<u64> {
    let mut union = vec![0; bits.len().div_ceil(64)];
    for &parent in parents {
        union[parent / 64] |= 1 << (parent % 64);
        for (word, inherited) in union.iter_mut().zip(&bits[parent]) {
            *word |= inherited;
        }
    }
    union
}

fn report_cycle(reader: &mut Reader<'_>, drafts: &[Draft], cycle: Vec<usize>) {
    let tasks = || cycle.iter().map(|position| &drafts[*position]);
    let mut names: Vec<_> = tasks().take(MAX_CYCLE_SHOWN).map(Draft::name).collect();
    names.extend((cycle.len() > MAX_CYCLE_SHOWN).then_some("..."));
    names.push(names[0]);
    let place = tasks().find_map(|draft| draft.after.as_ref());
    let message = format!(
        "These tasks wait for one another in a cycle: {}. Change an `after`; a task without one \
         follows the task above it.",
        names.join(" after ")
    );
    reader.report(place.unwrap_or(&drafts[cycle[0]].node), message);
}
