//! One order for many instances. Many are under way at once, so that their saves share commits.

mod sequence;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use machine::{Ahead, Instance};
use model::{
    BulkAction, BulkItem, Error, InstanceId, InstanceState, PlannedAction, RecoverRequest, Result,
    TaskKind, in_one_line,
};

use self::sequence::Place;
use crate::{Engine, Order};

const AT_ONCE: usize = 256;

struct Planned {
    item: BulkItem,
    /// Of a stopped instance that is to be recovered.
    place: Option<Place>,
    ahead: Ahead,
    /// The later instance for which it is refused.
    overtaken_by: Option<InstanceId>,
    /// Those that its recovery goes on with, or replaces.
    children: Vec<InstanceId>,
    /// The instance that runs it as a task, if that one's recovery takes it along.
    parent: Option<InstanceId>,
}

impl Engine {
    /// `ids` are sorted. With no `by`, it is a dry run.
    pub async fn in_bulk(
        self: &Arc<Self>,
        action: BulkAction,
        ids: &[InstanceId],
        how: RecoverRequest,
        by: Option<String>,
    ) -> Result<Vec<BulkItem>> {
        let mut planned = Vec::with_capacity(ids.len());
        for ids in ids.chunks(AT_ONCE) {
            let mut found = self.store.instances_by_id(ids).await?;
            let mut plans = Vec::new();
            for &id in ids {
                let stored = found.pop_if(|it| it.instance.id == id);
                plans.push(self.plan_one(action, id, stored.map(|it| it.instance), &how));
            }
            planned.append(&mut stream::iter(plans).buffered(AT_ONCE).try_collect().await?);
        }
        leave_to_parents(&mut planned);
        sequence::arrange(&mut planned, how.out_of_order);
        refuse_with_parents(&mut planned);
        let Some(by) = by else {
            return Ok(planned.into_iter().map(|it| it.item).collect());
        };
        let mut open = Vec::new();
        if action == BulkAction::Recover {
            let accepted = planned.iter().filter(|it| it.item.accepted);
            let workflows: BTreeSet<_> =
                accepted.filter_map(|it| it.item.workflow.clone()).collect();
            for workflow in workflows {
                open.push(self.hold_open(&workflow).await);
            }
        }
        let engine = self.clone();
        let orders = stream::iter(planned).map(
            move |Planned {
                      item,
                      ahead,
                      parent,
                      ..
                  }| {
                let (by, request) = (by.clone(), how.clone());
                let order = match action {
                    BulkAction::Recover if parent.is_some() => Order::Look,
                    BulkAction::Recover if ahead == Ahead::default() => {
                        Order::Recover { by, request }
                    }
                    BulkAction::Recover => Order::RecoverInTurn { by, request, ahead },
                    BulkAction::Cancel => Order::Cancel { by, task: None },
                    BulkAction::Abort => Order::Abort { by },
                };
                engine.order_one(item, order)
            },
        );
        // A caller that hangs up must not leave the set half done.
        let items = orders.buffered(AT_ONCE).collect::<Vec<_>>();
        let items = tokio::spawn(items.inspect(move |_| drop(open)));
        Ok(items.await.expect("an order does not panic"))
    }

    /// The order is in the instance's mailbox on return, so no later instance that waits for this one
    /// can look at it too soon.
    fn order_one(
        self: &Arc<Self>,
        mut item: BulkItem,
        order: Order,
    ) -> impl Future<Output = BulkItem> + use<> {
        let says_what_stays = matches!(order, Order::Abort { .. });
        let answer = item.accepted.then(|| {
            self.require_store()?;
            Ok::<_, Error>(self.ask(item.id, crate::driver::Seed::InStore, order))
        });
        async move {
            let Some(answer) = answer else {
                return item;
            };
            match async { answer?.await }.await {
                Ok(view) => {
                    item.state = Some(view.state);
                    item.message = view
                        .reason
                        .filter(|_| says_what_stays)
                        .unwrap_or(item.message);
                }
                Err(error) => (item.accepted, item.message) = (false, error.message),
            }
            item
        }
    }

    async fn plan_one(
        &self,
        action: BulkAction,
        id: InstanceId,
        instance: Option<Instance>,
        how: &RecoverRequest,
    ) -> Result<Planned> {
        let mut item = BulkItem {
            id,
            workflow: instance.as_ref().map(|it| it.workflow.clone()),
            date: instance.as_ref().map(|it| it.date),
            state: instance.as_ref().map(|it| it.state),
            accepted: false,
            message: String::new(),
            definition_changed: false,
            is_out_of_order: false,
        };
        let (mut place, mut children) = (None, Vec::new());
        let mut overtaken_by = None;
        let verdict = match (instance, action) {
            (None, _) => Err(format!("There is no instance {id}.")),
            (Some(instance), BulkAction::Recover) => {
                let (plan, version) = self.plan(&instance, how).await?;
                item.definition_changed = plan.definition_changed;
                item.is_out_of_order = plan.later_instance.is_some();
                overtaken_by = plan.later_instance.filter(|_| !how.out_of_order);
                match plan.refusal {
                    Some(why) => Err(why),
                    None if instance.state.is_live() => {
                        let below = self.live_children(&instance).await?;
                        children.extend(below.iter().map(|it| it.id));
                        Ok("Its wait for a retry ends now.".to_owned())
                    }
                    None => {
                        let keeps_tasks =
                            plan.steps.iter().any(|it| it.action == PlannedAction::Keep);
                        let calls = plan.steps.iter().filter(|it| {
                            it.kind == TaskKind::Workflow && it.action != PlannedAction::Keep
                        });
                        children.extend(calls.filter_map(|it| instance.last_child(&it.task)?.1.id));
                        place = Some(Place::of(instance, &version.workflow, keeps_tasks));
                        let doubles = plan.steps.iter().filter(|it| it.repeats_rows);
                        let warnings: String =
                            doubles.map(|it| format!(" {}", it.detail)).collect();
                        Ok(format!("It will {}{warnings}", in_one_line(&plan.steps)))
                    }
                }
            }
            (Some(instance), _) if !action.usual_states().contains(&instance.state) => {
                Err(format!(
                    "The instance is {}, so there is nothing to {action}.",
                    instance.state
                ))
            }
            (Some(instance), BulkAction::Cancel) => Ok(match instance.state {
                InstanceState::Running => "It stops once its running tasks have.".to_owned(),
                _ => "It stops at once.".to_owned(),
            }),
            (Some(instance), BulkAction::Abort) => {
                Ok(match machine::rows_left_part_done(&instance) {
                    Some(rows) => format!("It ends for good, and {rows}"),
                    None => "It ends for good.".to_owned(),
                })
            }
        };
        item.accepted = verdict.is_ok();
        item.message = verdict.unwrap_or_else(|why| why);
        self.hide_secrets(&mut item.message);
        Ok(Planned {
            item,
            place,
            ahead: Ahead::default(),
            overtaken_by,
            children,
            parent: None,
        })
    }
}

/// A recovery passes down to children, so a second order would only race with it.
fn leave_to_parents(planned: &mut [Planned]) {
    let mut parents = HashMap::new();
    for one in planned {
        let own = (one.item.id, one.place.is_none());
        parents.extend(one.children.iter().map(|child| (*child, own)));
        // A live parent passes down only the end of a wait, and a stopped one only a recovery.
        if let Some(&(parent, is_live)) = parents.get(&one.item.id)
            && one.item.accepted
            && (is_live || one.place.take().is_some())
        {
            one.parent = Some(parent);
            one.item.message = format!("It is left to its parent {parent}.");
        }
    }
}

/// Recovering such a child alone would take its parent on, out of order.
fn refuse_with_parents(planned: &mut [Planned]) {
    let mut refused = HashSet::new();
    for Planned { item, parent, .. } in planned {
        if let Some(parent) = parent.filter(|it| refused.contains(it)) {
            item.accepted = false;
            item.message = format!("It goes with its parent {parent}, which is refused.");
        }
        if !item.accepted {
            refused.insert(item.id);
        }
    }
}
