//! Checks a set of workflows against one another.

use std::collections::HashMap;

use model::Problem;

use crate::{Action, Child, Link, Wait, Workflow, suggest, yaml::problem};

/// How many workflows may run one inside another, the outermost included.
pub const MAX_NESTING: usize = 10;

#[derive(Debug, Clone)]
pub struct LinkProblem {
    /// The position of the workflow in whose file the problem is.
    pub workflow: usize,
    pub problem: Problem,
    /// It names a workflow that is not in the set, which is no fault if the set is only a part.
    pub is_unknown: bool,
}

impl Workflow {
    /// The workflows that it runs, each with its task, and those that it waits for.
    pub fn links(&self) -> impl Iterator<Item = (&Link, Option<&Child>)> {
        self.tasks.iter().filter_map(|task| match &task.action {
            Action::Workflow(child) => Some((&child.link, Some(child))),
            Action::Wait(Wait::Workflow(link)) => Some((link, None)),
            _ => None,
        })
    }
}

/// Finds unknown names, parameters that a child would refuse, cycles and nesting that is too deep.
pub fn check_links(workflows: &[&Workflow]) -> Vec<LinkProblem> {
    let names = workflows.iter().map(|it| it.name.as_str());
    let mut set = Set {
        workflows,
        positions: names.zip(0..).collect(),
        problems: Vec::new(),
    };
    (0..workflows.len()).for_each(|position| set.check_names(position));
    set.check_order();
    set.problems
}

struct Set<'a> {
    workflows: &'a [&'a Workflow],
    positions: HashMap<&'a str, usize>,
    problems: Vec<LinkProblem>,
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    OnPath,
    Done { nesting: usize },
}

impl Set<'_> {
    fn report(&mut self, workflow: usize, problem: Problem) {
        self.problems.push(LinkProblem {
            workflow,
            problem,
            is_unknown: false,
        });
    }

    fn check_names(&mut self, user: usize) {
        for (link, child) in self.workflows[user].links() {
            match (self.positions.get(link.name.as_str()), child) {
                (Some(&other), Some(child)) => self.check_params(user, child, other),
                (Some(_), None) => {}
                (None, _) => {
                    let known: Vec<_> = self.positions.keys().copied().collect();
                    let near = suggest::nearest(&link.name, &known)
                        .filter(|near| *near != self.workflows[user].name);
                    let advice = near.map_or("Deploy it too.".to_owned(), |near| {
                        format!("Deploy it too, or did you mean `{near}`?")
                    });
                    let message = format!("There is no workflow `{}` here. {advice}", link.name);
                    self.problems.push(LinkProblem {
                        workflow: user,
                        problem: problem(link.location, message),
                        is_unknown: true,
                    });
                }
            }
        }
    }

    fn check_params(&mut self, user: usize, child: &Child, other: usize) {
        let other = self.workflows[other];
        for (name, (value, location)) in &child.params {
            let message = match (other.parameter_types.get(name), value.literal()) {
                (None, _) => {
                    let known = other.parameters.keys().map(String::as_str);
                    let advice = suggest::instead_of(name, known);
                    format!("`{name}` is not a parameter of {}. {advice}", other.name)
                }
                (Some(kind), Some(text)) => match kind.accept(text.to_owned()) {
                    Ok(_) => continue,
                    Err(why) => why,
                },
                (Some(_), None) => continue,
            };
            self.report(user, problem(*location, message));
        }
        for (name, default) in &other.parameters {
            if default.is_none() && !child.params.contains_key(name) {
                let message = format!(
                    "{} needs the parameter `{name}`. Add params: {{ {name}: VALUE }} to the task.",
                    other.name
                );
                self.report(user, problem(child.link.location, message));
            }
        }
    }

    /// Walks depth first, without recursion.
    fn check_order(&mut self) {
        let workflows = self.workflows;
        let mut visits = vec![Visit::New; workflows.len()];
        for root in 0..workflows.len() {
            let mut path = Vec::new();
            let mut next = Some(root).filter(|it| matches!(visits[*it], Visit::New));
            loop {
                if let Some(entered) = next.take() {
                    visits[entered] = Visit::OnPath;
                    path.push((entered, workflows[entered].links()));
                }
                let Some((user, links)) = path.last_mut() else {
                    break;
                };
                let user = *user;
                let Some((link, _)) = links.next() else {
                    let nesting = self.nesting(user, &visits);
                    visits[user] = Visit::Done { nesting };
                    path.pop();
                    continue;
                };
                let other = self.positions.get(link.name.as_str()).copied();
                match other.map(|other| (other, visits[other])) {
                    Some((other, Visit::New)) => next = Some(other),
                    Some((other, Visit::OnPath)) => {
                        let cycle = path.iter().map(|it| it.0).skip_while(|it| *it != other);
                        let names = cycle.chain([other]).map(|it| workflows[it].name.as_str());
                        let message = format!(
                            "These workflows run or wait for one another in a cycle, so none could \
                             complete: {}. Take one of those tasks out.",
                            Vec::from_iter(names).join(" → ")
                        );
                        self.report(user, problem(link.location, message));
                    }
                    _ => {}
                }
            }
        }
    }

    /// Reports only where the limit is first passed.
    fn nesting(&mut self, user: usize, visits: &[Visit]) -> usize {
        let children = self.workflows[user].links().filter(|it| it.1.is_some());
        let depths = children.filter_map(|(link, _)| {
            match visits[*self.positions.get(link.name.as_str())?] {
                Visit::Done { nesting } => Some((nesting, link)),
                _ => None,
            }
        });
        let Some((below, link)) = depths.max_by_key(|it| it.0) else {
            return 1;
        };
        if below == MAX_NESTING {
            let message = format!(
                "With `{}`, more than {MAX_NESTING} workflows would run one inside another. Run \
                 some of them side by side.",
                link.name
            );
            self.report(user, problem(link.location, message));
        }
        below + 1
    }
}
