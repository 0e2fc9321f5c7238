//! Looks up the connections, secrets, passwords and workflows that a deploy's files name.

use definition::{LinkProblem, Use, UseKind, Workflow};
use model::{ConnectionKey, Problem, Result};

use super::{Candidate, Proposal, unlocated};
use crate::Reprise;

const ALLOW: &str = "To go ahead without it, add --allow-missing.";

impl Reprise {
    pub(super) async fn check_names(&self, proposal: &mut Proposal, allow: bool) -> Result<()> {
        let secrets = self.engine.secret_names();
        for candidate in &mut proposal.candidates {
            let mut faults = self.lost_passwords(candidate);
            let uses = &candidate.addition.parsed.workflow.uses;
            let uses = uses.iter().filter(|it| !proposal.import.accounts_for(it));
            let missing = uses.filter_map(|it| self.missing(it, &secrets));
            for problem in Vec::from_iter(missing) {
                faults.extend(candidate.excuse(problem, allow));
            }
            let path = &candidate.path;
            proposal
                .problems
                .extend(faults.into_iter().map(|it| (path.clone(), it)));
        }
        self.check_links(proposal, allow).await
    }

    fn missing(&self, used: &Use, secrets: &[String]) -> Option<Problem> {
        let (name, connections) = (&used.name, self.engine.connections());
        let (noun, known): (_, Vec<&str>) = match used.kind {
            UseKind::Connection if !connections.contains_key(&ConnectionKey::of(name)) => {
                let names = connections.values().map(|(it, _)| it.name.as_str());
                ("connection", names.collect())
            }
            UseKind::Secret if !secrets.contains(name) => {
                ("secret", secrets.iter().map(String::as_str).collect())
            }
            _ => return None,
        };
        let near = definition::nearest(name, &known);
        let near = near.map_or(String::new(), |near| format!(" Did you mean `{near}`?"));
        Some(Problem {
            location: Some(used.location),
            ..unlocated(format!(
                "The server has no {noun} `{name}`.{near} Define it under Manage, or with \
                 `reprise {noun} set {name}`."
            ))
        })
    }

    /// A stored password is sent only to the log-in that it came with. An editor does not see it,
    /// and so would not notice that a changed url leaves it behind.
    fn lost_passwords(&self, candidate: &Candidate) -> Vec<Problem> {
        let workflow = &candidate.addition.parsed.workflow;
        let is_stored = |it: &Use| self.engine.has_password(&workflow.name, &it.name);
        let is_dropped = |old: &Use| workflow.uses.iter().all(|it| it.name != old.name);
        let mut old_uses = candidate.before.iter().flat_map(|it| &it.workflow.uses);
        if !candidate.is_edit || !old_uses.any(|old| is_stored(old) && is_dropped(old)) {
            return Vec::new();
        }
        let bare = workflow.uses.iter();
        let bare = bare.filter(|it| it.kind == UseKind::BareLogin && !is_stored(it));
        let message = "The stored password is for another user, server or database. Type this \
                       url's password, as USER:PASSWORD@HOST, or write USER:@HOST if it has none.";
        bare.map(|it| Problem {
            location: Some(it.location),
            ..unlocated(message.to_owned())
        })
        .collect()
    }

    /// Checks the workflows as they would be afterwards. One that the deploy does not touch is
    /// held only to the faults that the deploy gives it.
    async fn check_links(&self, proposal: &mut Proposal, allow: bool) -> Result<()> {
        let deployed = self.deployed_versions().await?;
        let now: Vec<_> = deployed.iter().map(|it| &it.workflow).collect();
        let is_removed = |name: &str| {
            proposal
                .removals
                .iter()
                .any(|it| it.0.workflow.name == name)
        };
        let is_kept =
            |it: &&Workflow| !proposal.names.contains_key(&it.name) && !is_removed(&it.name);
        let new = proposal
            .candidates
            .iter()
            .map(|it| &it.addition.parsed.workflow);
        let all: Vec<_> = new.chain(now.iter().copied().filter(is_kept)).collect();
        let old_faults = definition::check_links(&now);
        let is_old = |fault: &LinkProblem| {
            let same = |old: &LinkProblem| {
                now[old.workflow].name == all[fault.workflow].name
                    && old.problem.location == fault.problem.location
            };
            fault.workflow >= proposal.candidates.len() && old_faults.iter().any(same)
        };
        // A file with errors is not among them, but what names it is not at fault.
        let is_of_bad_file = |fault: &LinkProblem| {
            let mut links = all[fault.workflow].links();
            fault.is_unknown
                && links.any(|(link, _)| {
                    Some(link.location) == fault.problem.location
                        && proposal.names.contains_key(&link.name)
                })
        };
        let faults = definition::check_links(&all).into_iter();
        let faults = faults.filter(|it| !is_old(it) && !is_of_bad_file(it));
        let faults: Vec<_> = faults
            .map(|it| (all[it.workflow].name.clone(), it))
            .collect();
        for (name, fault) in faults {
            let problem = fault.problem;
            let (path, problem) = match proposal.candidates.get_mut(fault.workflow) {
                Some(own) if fault.is_unknown => (own.path.clone(), own.excuse(problem, allow)),
                Some(own) => (own.path.clone(), Some(problem)),
                None => {
                    let text = format!("The deployed workflow {name} would break, at {problem}");
                    match proposal.removals.first_mut().filter(|_| fault.is_unknown) {
                        Some((_, warnings)) if allow => {
                            warnings.push(text);
                            continue;
                        }
                        Some(_) => (String::new(), Some(unlocated(format!("{text} {ALLOW}")))),
                        None => (String::new(), Some(unlocated(text))),
                    }
                }
            };
            proposal.problems.extend(problem.map(|it| (path, it)));
        }
        Ok(())
    }
}

impl Candidate {
    /// Makes a warning of a missing name if that is allowed, and else gives the problem back.
    fn excuse(&mut self, mut problem: Problem, allow: bool) -> Option<Problem> {
        if allow {
            self.warnings.push(problem.to_string());
            return None;
        }
        if !self.path.is_empty() {
            problem.message += &format!(" {ALLOW}");
        }
        Some(problem)
    }
}
