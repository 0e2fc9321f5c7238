//! The values that one instance's templates and expressions can see.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use minijinja::{
    Value,
    value::{Enumerator, Object, Serde},
};
use model::{AttemptState, Date, FailureClass, InstanceId, Params, Rows, Timestamp};

use crate::Workflow;

pub(crate) const ROOTS: &[&str] = &["params", "vars", "tasks", "instance", "failure"];
pub(crate) const INSTANCE_FIELDS: &[&str] = &["id", "url", "date", "scheduled_at"];
pub(crate) const FAILURE_FIELDS: &[&str] = &["task", "error", "class"];
pub(crate) const ROW_FIELDS: &[&str] = &["read", "written", "rejected", "filtered", "duplicates"];

#[derive(Debug, Clone)]
pub struct InstanceValues {
    pub id: InstanceId,
    pub url: String,
    pub date: Date,
    pub scheduled_at: Timestamp,
}

#[derive(Debug, Clone)]
pub struct TaskValues {
    pub state: AttemptState,
    pub outputs: BTreeMap<String, crate::Value>,
    pub rows: Option<Rows>,
}

/// Building one costs nothing per task, and an evaluation borrows it without a copy.
/// A clone is cheap too, until one of the two is changed.
#[derive(Debug, Clone)]
pub struct Scope(Arc<Root>);

impl Scope {
    pub fn new(workflow: &Workflow, params: &Params, instance: InstanceValues) -> Self {
        let params = params.iter().map(|(name, text)| {
            let kind = workflow.parameter_types.get(name);
            let typed = kind.and_then(|kind| kind.value(text));
            (name.clone(), typed.unwrap_or_else(|| text.as_str().into()))
        });
        Self(Arc::new(Root {
            params: Value::from_object(params.collect::<BTreeMap<_, _>>()),
            instance: Value::from_object(instance),
            failure: Value::from_object(Record::null()),
            vars: Arc::new(Variables {
                declared: workflow.variables.clone(),
                set: BTreeMap::new(),
            }),
            tasks: Arc::new(Tasks {
                declared: workflow.positions.clone(),
                set: BTreeMap::new(),
            }),
        }))
    }

    pub fn set_var(&mut self, name: &str, value: &crate::Value) {
        let vars = Arc::make_mut(&mut Arc::make_mut(&mut self.0).vars);
        vars.set.insert(name.to_owned(), Serde(value).into());
    }

    pub fn set_task(&mut self, name: &str, values: TaskValues) {
        let tasks = Arc::make_mut(&mut Arc::make_mut(&mut self.0).tasks);
        let values = Value::from_object(TaskObject(Some(values)));
        tasks.set.insert(name.to_owned(), values);
    }

    pub fn set_failure(&mut self, task: &str, error: &str, class: FailureClass) {
        let fields = FAILURE_FIELDS.iter().zip([task, error, class.as_str()]);
        Arc::make_mut(&mut self.0).failure = Value::from_object(Record {
            fields: fields.map(|(k, v)| ((*k).to_owned(), v.into())).collect(),
            rest_is_null: false,
        });
    }

    pub(super) fn root(&self) -> Value {
        Value::from_dyn_object(self.0.clone())
    }

    pub(super) fn has(&self, path: &[String]) -> bool {
        let step = |value: Value, name: &String| value.get_attr(name).ok();
        let found = path.iter().try_fold(self.root(), step);
        found.is_some_and(|value| !value.is_undefined())
    }
}

/// A map with text keys, whose values are made as they are asked for.
trait Fields {
    fn field(&self, name: &str) -> Option<Value>;
    fn names(&self) -> Vec<&str>;
}

macro_rules! objects {
    ($($fields:ty),+) => {$(
        impl Object for $fields {
            fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
                self.field(key.as_str()?)
            }

            fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
                self.field(key)
            }

            fn enumerate(self: &Arc<Self>) -> Enumerator {
                Enumerator::Values(self.names().into_iter().map(Value::from).collect())
            }
        }
    )+};
}
objects!(Root, InstanceValues, Variables, Tasks, TaskObject, Record);

fn null() -> Value {
    Value::from(())
}

#[derive(Debug, Clone)]
struct Root {
    params: Value,
    instance: Value,
    failure: Value,
    vars: Arc<Variables>,
    tasks: Arc<Tasks>,
}

impl Fields for Root {
    fn field(&self, name: &str) -> Option<Value> {
        Some(match name {
            "params" => self.params.clone(),
            "instance" => self.instance.clone(),
            "failure" => self.failure.clone(),
            "vars" => Value::from_dyn_object(self.vars.clone()),
            "tasks" => Value::from_dyn_object(self.tasks.clone()),
            _ => return None,
        })
    }

    fn names(&self) -> Vec<&str> {
        ROOTS.to_vec()
    }
}

impl Fields for InstanceValues {
    fn field(&self, name: &str) -> Option<Value> {
        Some(Value::from(match name {
            "id" => self.id.to_string(),
            "url" => self.url.clone(),
            "date" => self.date.to_string(),
            "scheduled_at" => format!("{:.0}", self.scheduled_at),
            _ => return None,
        }))
    }

    fn names(&self) -> Vec<&str> {
        INSTANCE_FIELDS.to_vec()
    }
}

#[derive(Debug, Clone)]
struct Variables {
    declared: Arc<HashSet<String>>,
    set: BTreeMap<String, Value>,
}

impl Fields for Variables {
    fn field(&self, name: &str) -> Option<Value> {
        let set = self.set.get(name).cloned();
        set.or_else(|| self.declared.contains(name).then(null))
    }

    fn names(&self) -> Vec<&str> {
        self.set.keys().map(String::as_str).collect()
    }
}

#[derive(Debug, Clone)]
struct Tasks {
    declared: Arc<HashMap<String, usize>>,
    set: BTreeMap<String, Value>,
}

impl Fields for Tasks {
    fn field(&self, name: &str) -> Option<Value> {
        let not_started = || Value::from_object(TaskObject(None));
        let set = self.set.get(name).cloned();
        set.or_else(|| self.declared.contains_key(name).then(not_started))
    }

    fn names(&self) -> Vec<&str> {
        self.set.keys().map(String::as_str).collect()
    }
}

/// `None` for a task that has not started.
#[derive(Debug)]
struct TaskObject(Option<TaskValues>);

impl Fields for TaskObject {
    fn field(&self, name: &str) -> Option<Value> {
        let ran = self.0.as_ref().filter(|t| t.state != AttemptState::Skipped);
        let count = |pick: fn(Rows) -> u64| ran.and_then(|task| task.rows).map(pick).into();
        Some(match name {
            "state" => self.0.as_ref().map(|task| task.state.as_str()).into(),
            "outputs" => Value::from_object(ran.map_or_else(Record::null, Record::of_outputs)),
            "read" => count(|rows| rows.read),
            "written" => count(|rows| rows.written),
            "rejected" => count(|rows| rows.rejected),
            "filtered" => count(|rows| rows.filtered),
            "duplicates" => count(|rows| rows.duplicates),
            _ => return None,
        })
    }

    fn names(&self) -> Vec<&str> {
        [&["state", "outputs"], ROW_FIELDS].concat()
    }
}

#[derive(Debug)]
struct Record {
    fields: BTreeMap<String, Value>,
    rest_is_null: bool,
}

impl Record {
    fn null() -> Self {
        Self {
            fields: BTreeMap::new(),
            rest_is_null: true,
        }
    }

    /// Only a task that completed is sure to have written all its outputs.
    fn of_outputs(task: &TaskValues) -> Self {
        let outputs = task.outputs.iter();
        Self {
            fields: outputs.map(|(k, v)| (k.clone(), Serde(v).into())).collect(),
            rest_is_null: task.state != AttemptState::Completed,
        }
    }
}

impl Fields for Record {
    fn field(&self, name: &str) -> Option<Value> {
        let set = self.fields.get(name).cloned();
        set.or_else(|| self.rest_is_null.then(null))
    }

    fn names(&self) -> Vec<&str> {
        self.fields.keys().map(String::as_str).collect()
    }
}
