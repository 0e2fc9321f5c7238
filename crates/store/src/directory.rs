//! Users, groups and the OpenID provider, which together say who has which role.

use std::{collections::BTreeMap, net::IpAddr};

use model::{Role, Secret, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Directory {
    pub users: BTreeMap<String, User>,
    pub groups: BTreeMap<String, Group>,
    pub provider: Option<Provider>,
}

/// It has a password or an identity, never both.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub role: Option<Role>,
    pub disabled: bool,
    pub password_hash: Option<Secret>,
    pub identity: Option<Identity>,
    pub last_log_in: Option<Timestamp>,
    /// The last few that it logged in from with its password, newest first.
    pub addresses: Vec<IpAddr>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub issuer: String,
    pub subject: String,
    /// The provider's groups, as of the last log-in.
    pub groups: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub role: Option<Role>,
    pub members: Vec<String>,
    pub provider_groups: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub default_role: Option<Role>,
}

impl Group {
    pub fn has_through_provider(&self, user: &User) -> bool {
        let mut claimed = user.identity.iter().flat_map(|it| &it.groups);
        claimed.any(|it| self.provider_groups.contains(it))
    }
}

impl Directory {
    pub fn groups_of(&self, name: &str) -> Vec<String> {
        let Some(user) = self.users.get(name) else {
            return Vec::new();
        };
        let has =
            |it: &Group| it.members.iter().any(|it| it == name) || it.has_through_provider(user);
        let groups = self.groups.iter().filter(|(_, group)| has(group));
        groups.map(|(name, _)| name.clone()).collect()
    }

    /// The greatest that it is given. The user of a provider that is no longer trusted has none.
    pub fn role_of(&self, name: &str) -> Option<Role> {
        let user = self.users.get(name)?;
        let default = match &user.identity {
            Some(identity) => {
                let provider = self.provider.as_ref();
                provider
                    .filter(|it| it.issuer == identity.issuer)?
                    .default_role
            }
            None => None,
        };
        let of_groups = self
            .groups_of(name)
            .into_iter()
            .map(|it| self.groups[&it].role);
        of_groups.chain([user.role, default]).max()?
    }

    /// `None` for a user who may do nothing just now.
    pub fn active_role_of(&self, name: &str) -> Option<Role> {
        self.role_of(name).filter(|_| !self.users[name].disabled)
    }

    pub fn has_administrator(&self) -> bool {
        let mut names = self.users.keys();
        names.any(|name| self.active_role_of(name) == Some(Role::Administrator))
    }

    /// Users and groups share their names, as `approvers` may hold either.
    pub fn is_taken(&self, name: &str) -> bool {
        let mut names = self.users.keys().chain(self.groups.keys());
        names.any(|it| it.eq_ignore_ascii_case(name))
    }
}
