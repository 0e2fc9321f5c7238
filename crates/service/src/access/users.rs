//! Creates, edits and deletes users, and the first administrator.

use model::{Caller, Error, NewUser, Result, Role, Secret, UserEdit, UserView, grouped};
use store::{Directory, Memberships, Store, TokenChange, User};

use super::{check_new_name, passwords};
use crate::{Reprise, changes};

pub const ADMIN: &str = "admin";
const MAX_USERS: usize = 10_000;

fn missing() -> Error {
    Error::not_found("There is no such user. See `reprise user list`.")
}

pub(super) fn has_no_password(name: &str) -> Error {
    Error::refused(format!(
        "{name} logs in through OpenID Connect, and has no password here."
    ))
}

fn view(directory: &Directory, name: &str) -> Result<UserView> {
    view_by(directory, &directory.memberships(), name)
}

fn view_by(directory: &Directory, memberships: &Memberships<'_>, name: &str) -> Result<UserView> {
    let user = directory.users.get(name).ok_or_else(missing)?;
    Ok(UserView {
        name: name.to_owned(),
        role: memberships.role_of(name),
        own_role: user.role,
        groups: memberships.groups_of(name),
        disabled: user.disabled,
        issuer: user.identity.as_ref().map(|it| it.issuer.clone()),
        last_log_in: user.last_log_in,
    })
}

pub(super) fn add(directory: &mut Directory, name: &str, user: User) -> Result<()> {
    check_new_name(directory, name)?;
    if directory.users.len() >= MAX_USERS {
        let most = grouped(MAX_USERS as u64);
        return Err(Error::refused(format!(
            "There are {most} users already. Delete some first."
        )));
    }
    directory.users.insert(name.to_owned(), user);
    Ok(())
}

fn local_user(role: Option<Role>, hash: Secret) -> User {
    User {
        role,
        password_hash: Some(hash),
        ..User::default()
    }
}

/// Makes `name` an enabled local administrator with this password, whether or not it exists.
pub async fn reset_administrator(
    store: &Store,
    caller: &Caller,
    name: &str,
    password: Secret,
) -> Result<()> {
    let user = local_user(
        Some(Role::Administrator),
        passwords::checked_hash("password", password).await?,
    );
    store
        .edit_access(|directory, tokens| {
            tokens.push(TokenChange::EndSessions {
                user: name.to_owned(),
                except_hash: None,
            });
            match directory.users.get_mut(name) {
                Some(old) if old.identity.is_some() => Err(has_no_password(name)),
                Some(old) => {
                    (old.role, old.disabled, old.password_hash) =
                        (user.role, false, user.password_hash);
                    Ok(())
                }
                None => add(directory, name, user),
            }
        })
        .await?;
    super::trail::record_in_store(store, caller, "Reset administrator's password", name, "")
        .await?;
    Ok(())
}

impl Reprise {
    /// Creates `admin` unless there is an administrator, and says whether it did.
    pub async fn ensure_administrator(&self, password: Secret) -> Result<bool> {
        let is_needed = |it: &Directory| !it.has_administrator() && !it.is_taken(ADMIN);
        if !is_needed(&*self.directory().await?) {
            return Ok(false);
        }
        let user = local_user(Some(Role::Administrator), passwords::hash(password).await?);
        // Another node may be starting too.
        self.edit_access(|directory, _| match is_needed(directory) {
            true => add(directory, ADMIN, user).map(|()| true),
            false => Ok(false),
        })
        .await
    }

    pub(crate) async fn user_views(&self) -> Result<Vec<UserView>> {
        let directory = self.latest_directory().await?;
        let memberships = directory.memberships();
        directory
            .users
            .keys()
            .map(|name| view_by(&directory, &memberships, name))
            .collect()
    }

    pub(crate) async fn find_user(&self, name: &str) -> Result<UserView> {
        view(&*self.latest_directory().await?, name)
    }

    pub(crate) async fn own_user(&self, caller: &Caller) -> Result<UserView> {
        match &caller.user {
            Some(name) => self.find_user(name).await,
            None => Err(Error::not_found(
                "This token was made on the data folder, and belongs to no user.",
            )),
        }
    }

    pub(crate) async fn add_user(&self, caller: &Caller, new: NewUser) -> Result<UserView> {
        let name = new.name.trim();
        check_new_name(&*self.latest_directory().await?, name)?;
        let user = local_user(
            new.role,
            passwords::checked_hash("password", new.password).await?,
        );
        let added = self
            .administer(|directory, _| {
                add(directory, name, user)?;
                view(directory, name)
            })
            .await?;
        let detail = new.role.map(|role| format!("role: {role}"));
        self.audit_security(caller, "Create user", name, &detail.unwrap_or_default())
            .await;
        Ok(added)
    }

    pub(crate) async fn change_user(
        &self,
        caller: &Caller,
        name: &str,
        edit: UserEdit,
    ) -> Result<UserView> {
        let hash = match edit.password {
            Some(password) => Some(passwords::checked_hash("password", password).await?),
            None => None,
        };
        let has_new_password = hash.is_some();
        let (before, after) = self
            .administer(|directory, tokens| {
                let before = view(directory, name)?;
                let user = directory.users.get_mut(name).ok_or_else(missing)?;
                if has_new_password && user.identity.is_some() {
                    return Err(has_no_password(name));
                }
                user.role = edit.role.unwrap_or(user.role);
                user.disabled = edit.disabled.unwrap_or(user.disabled);
                user.password_hash = hash.or(user.password_hash.take());
                if has_new_password || user.disabled {
                    tokens.push(TokenChange::EndSessions {
                        user: name.to_owned(),
                        except_hash: caller.token_hash.clone().filter(|_| !user.disabled),
                    });
                }
                Ok((before, view(directory, name)?))
            })
            .await?;
        let detail = changes::noting(
            "password",
            has_new_password,
            changes::between(&before, &after),
        );
        self.audit_security(caller, "Edit user", name, &detail)
            .await;
        Ok(after)
    }

    pub(crate) async fn remove_user(&self, caller: &Caller, name: &str) -> Result<()> {
        self.administer(|directory, tokens| {
            directory.users.remove(name).ok_or_else(missing)?;
            for group in directory.groups.values_mut() {
                group.members.retain(|it| it != name);
            }
            tokens.push(TokenChange::RemoveAll {
                user: name.to_owned(),
            });
            Ok(())
        })
        .await?;
        self.audit_security(caller, "Delete user", name, "").await;
        Ok(())
    }
}
