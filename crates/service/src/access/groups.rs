//! Groups, which give their members a role and a name to approve under.

use std::collections::BTreeSet;

use model::{Caller, Error, GroupEdit, GroupView, Result, grouped};
use store::{Directory, Group};

use super::{check_new_name, checked_line};
use crate::{Reprise, changes};

const MAX_GROUPS: usize = 1000;
const MAX_PROVIDER_GROUPS: usize = 100;
pub(super) const MAX_PROVIDER_GROUP_CHARS: usize = 256;

fn view(directory: &Directory, name: &str, group: &Group) -> GroupView {
    GroupView {
        name: name.to_owned(),
        role: group.role,
        members: group.members.clone(),
        provider_groups: group.provider_groups.clone(),
        provider_members: directory.provider_members(group),
    }
}

/// Sorted, with no repeats.
fn tidy(field: &str, names: &[String]) -> Result<Vec<String>> {
    let checked = names
        .iter()
        .map(|it| checked_line(field, it, MAX_PROVIDER_GROUP_CHARS));
    Ok(Vec::from_iter(checked.collect::<Result<BTreeSet<_>>>()?))
}

fn overlay(directory: &Directory, mut group: Group, edit: GroupEdit) -> Result<Group> {
    group.role = edit.role.unwrap_or(group.role);
    if let Some(members) = edit.members {
        group.members = tidy("members", &members)?;
    }
    if let Some(name) = group
        .members
        .iter()
        .find(|it| !directory.users.contains_key(*it))
    {
        let known = Vec::from_iter(directory.users.keys().map(String::as_str));
        let advice = match definition::nearest(name, &known) {
            Some(near) => format!("Did you mean \"{near}\"?"),
            None => "Create it first.".to_owned(),
        };
        return Err(Error::in_field(
            "members",
            format!("There is no user \"{name}\". {advice}"),
        ));
    }
    if let Some(names) = edit.provider_groups {
        group.provider_groups = tidy("provider_groups", &names)?;
    }
    if group.provider_groups.len() > MAX_PROVIDER_GROUPS {
        return Err(Error::in_field(
            "provider_groups",
            format!("Give at most {MAX_PROVIDER_GROUPS}."),
        ));
    }
    Ok(group)
}

impl Reprise {
    pub(crate) async fn group_views(&self) -> Result<Vec<GroupView>> {
        let directory = self.latest_directory().await?;
        let groups = directory.groups.iter();
        Ok(groups
            .map(|(name, it)| view(&directory, name, it))
            .collect())
    }

    pub(crate) async fn save_group(
        &self,
        caller: &Caller,
        name: &str,
        edit: GroupEdit,
    ) -> Result<GroupView> {
        let (command, detail, saved) = self
            .administer(|directory, _| {
                let before = directory.groups.get(name).cloned();
                if before.is_none() {
                    check_new_name(directory, name)?;
                    if directory.groups.len() >= MAX_GROUPS {
                        let most = grouped(MAX_GROUPS as u64);
                        return Err(Error::refused(format!(
                            "There are {most} groups already. Delete some first."
                        )));
                    }
                }
                let group = overlay(directory, before.clone().unwrap_or_default(), edit)?;
                let (detail, saved) = (
                    changes::between(&before, &group),
                    view(directory, name, &group),
                );
                directory.groups.insert(name.to_owned(), group);
                Ok((
                    before.map_or("Create group", |_| "Edit group"),
                    detail,
                    saved,
                ))
            })
            .await?;
        self.audit_security(caller, command, name, &detail).await;
        Ok(saved)
    }

    pub(crate) async fn remove_group(&self, caller: &Caller, name: &str) -> Result<()> {
        let missing = || Error::not_found("There is no such group. See `reprise group list`.");
        self.administer(|directory, _| directory.groups.remove(name).ok_or_else(missing))
            .await?;
        self.audit_security(caller, "Delete group", name, "").await;
        Ok(())
    }
}
