//! Bulk orders, skips and holds, with the role that each needs.

use async_trait::async_trait;
use engine::Order;
use model::{
    BulkAction, BulkReport, BulkRequest, Caller, CauseGroup, Chosen, ConnectionKey, Error, Hold,
    HoldView, InstanceFilter, InstanceId, InstanceView, MAX_BULK, Operations, Result,
    Role::Operator, SkipPlan, SkipRequest, grouped,
};

use crate::{Reprise, access::require};

#[async_trait]
impl Operations for Reprise {
    async fn causes(&self, _: &Caller, filter: InstanceFilter) -> Result<Vec<CauseGroup>> {
        self.engine.causes(&filter).await
    }

    async fn in_bulk(&self, caller: &Caller, request: BulkRequest) -> Result<BulkReport> {
        let BulkRequest {
            action,
            chosen,
            how,
            dry_run,
        } = request;
        if !dry_run {
            require(caller, Operator)?;
        }
        let (field, mut ids) = match chosen {
            Chosen::Ids(ids) => ("ids", ids),
            Chosen::Filter(filter) if filter.limit.is_some() || filter.cursor.is_some() => {
                return Err(Error::in_field(
                    "filter",
                    "It stands for all that match, so it takes no limit or cursor.",
                ));
            }
            Chosen::Filter(filter) if !filter.sort.is_by_start() => {
                let message = "It stands for all that match, so it takes no sort.";
                return Err(Error::in_field("filter", message));
            }
            Chosen::Filter(mut filter) => {
                if filter.states.is_empty() {
                    filter.states = action.usual_states();
                }
                if filter.had.is_some() {
                    self.engine.counted().await;
                }
                let ids = self.engine.listed_ids(&filter, MAX_BULK as u32 + 1).await?;
                if ids.is_empty() {
                    self.refuse_unknown_names(&filter).await?;
                }
                ("filter", ids)
            }
        };
        if ids.len() > MAX_BULK {
            let most = grouped(MAX_BULK as u64);
            return Err(Error::in_field(
                field,
                format!(
                    "That is more than {most} instances. Take them in parts, such as by workflow."
                ),
            ));
        }
        ids.sort_unstable();
        ids.dedup();
        let by = (!dry_run).then(|| caller.name.clone());
        let items = self.engine.in_bulk(action, &ids, how, by).await?;
        let report = BulkReport {
            action,
            dry_run,
            items,
        };
        if !dry_run {
            self.audit_bulk(caller, &report).await;
        }
        Ok(report)
    }

    async fn skip(
        &self,
        caller: &Caller,
        id: InstanceId,
        mut request: SkipRequest,
    ) -> Result<InstanceView> {
        require(caller, Operator)?;
        refuse_from(&request)?;
        request.note = self.checked_note(&request.note)?;
        if request.note.is_empty() {
            return Err(Error::in_field(
                "note",
                "Say why the task is skipped. The note is kept with the instance.",
            ));
        }
        let by = caller.name.clone();
        let detail = format!("task {}: {}", request.task, request.note);
        let instance = self.engine.order(id, Order::Skip { by, request }).await?;
        self.audit(caller, "Skip task", id, detail).await;
        Ok(instance)
    }

    async fn plan_skip(
        &self,
        _: &Caller,
        id: InstanceId,
        request: SkipRequest,
    ) -> Result<SkipPlan> {
        refuse_from(&request)?;
        let instance = self.engine.stored(id).await?.instance;
        Ok(self.engine.plan_skip(&instance, &request).await?.0)
    }

    async fn holds(&self, _: &Caller) -> Result<Vec<HoldView>> {
        Ok(self.engine.holds())
    }

    async fn hold(&self, caller: &Caller, connection: &str, note: &str) -> Result<HoldView> {
        require(caller, Operator)?;
        let note = self.checked_note(note)?;
        let _turn = self.turn_to_edit().await?;
        let found = self.find_connection(connection).await?;
        let hold = match found.hold {
            Some(held) if note.is_empty() => held.hold,
            Some(held) => Hold { note, ..held.hold },
            None => Hold {
                connection: found.name,
                by: caller.name.clone(),
                since: self.engine.clock.now(),
                note,
            },
        };
        self.engine.set_hold(connection, Some(hold.clone())).await?;
        self.audit(caller, "Hold connection", connection, &hold.note)
            .await;
        Ok(self.engine.hold_view(hold))
    }

    async fn release(&self, caller: &Caller, connection: &str) -> Result<()> {
        require(caller, Operator)?;
        let _turn = self.turn_to_edit().await?;
        // A hold outlives a connection that is no longer in the server's environment.
        match self.engine.hold_on(&[connection.to_owned()]) {
            Some(_) => {
                self.engine.set_hold(connection, None).await?;
                self.audit(caller, "Release connection", connection, "")
                    .await;
                Ok(())
            }
            None => self.find_connection(connection).await.map(drop),
        }
    }
}

fn refuse_from(request: &SkipRequest) -> Result<()> {
    match request.how.from {
        Some(_) => Err(Error::in_field(
            "from",
            "A skip runs no finished task again. Use recover for that.",
        )),
        None => Ok(()),
    }
}

fn unknown(noun: &str, name: &str, known: &[&str]) -> Error {
    let advice = match definition::nearest(name, known) {
        Some(near) => format!("Did you mean \"{near}\"?"),
        None => "Give a whole name, with no wildcard.".to_owned(),
    };
    Error::in_field(noun, format!("There is no {noun} \"{name}\". {advice}"))
}

impl Reprise {
    /// One entry for the whole order. Each instance's own events name the caller too.
    async fn audit_bulk(&self, caller: &Caller, report: &BulkReport) {
        const MAX_NAMED: usize = 10;
        let count = report.accepted().count();
        let mut ids: Vec<_> = report
            .accepted()
            .take(MAX_NAMED)
            .map(|it| it.id.to_string())
            .collect();
        ids.extend((count > MAX_NAMED).then(|| "and more".to_owned()));
        let command = match report.action {
            BulkAction::Recover => "Recover instances",
            BulkAction::Cancel => "Cancel instances",
            BulkAction::Abort => "Abort instances",
        };
        if count > 0 {
            self.audit(caller, command, ids.join(", "), report.summary())
                .await;
        }
    }

    /// A slip of the pen must not read as "nothing to mend".
    async fn refuse_unknown_names(&self, filter: &InstanceFilter) -> Result<()> {
        let engine = &self.engine;
        if let Some(name) = &filter.workflow {
            let deployed = engine.deployed_names();
            let any = InstanceFilter {
                workflow: Some(name.clone()),
                ..InstanceFilter::default()
            };
            if !deployed.contains(name)
                && engine
                    .store
                    .search_ids(&engine.search(&any, 1))
                    .await?
                    .is_empty()
            {
                let known = Vec::from_iter(deployed.iter().map(String::as_str));
                return Err(unknown("workflow", name, &known));
            }
        }
        let connections = engine.connections();
        match &filter.trouble.connection {
            Some(name) if !connections.contains_key(&ConnectionKey::of(name)) => {
                let known = Vec::from_iter(connections.values().map(|(it, _)| it.name.as_str()));
                Err(unknown("connection", name, &known))
            }
            _ => Ok(()),
        }
    }
}
