//! Users, groups and the OpenID provider, which together say who has which role.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    net::IpAddr,
};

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

/// Who is in which group. It is made in one pass, and a question then costs only the user's own groups.
pub struct Memberships<'a> {
    directory: &'a Directory,
    by_member: HashMap<&'a str, Vec<&'a str>>,
    by_provider_group: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Memberships<'a> {
    fn of(&self, name: &str, user: &User) -> BTreeSet<&'a str> {
        let claimed = user.identity.iter().flat_map(|it| &it.groups);
        let lists = claimed.filter_map(|it| self.by_provider_group.get(it.as_str()));
        let lists = lists.chain(self.by_member.get(name));
        lists.flatten().copied().collect()
    }

    pub fn groups_of(&self, name: &str) -> Vec<String> {
        let groups = self.directory.users.get(name).map(|it| self.of(name, it));
        groups.into_iter().flatten().map(str::to_owned).collect()
    }

    /// The greatest that it is given. The user of a provider that is no longer trusted has none.
    pub fn role_of(&self, name: &str) -> Option<Role> {
        let directory = self.directory;
        let user = directory.users.get(name)?;
        let default = match &user.identity {
            Some(identity) => {
                let provider = directory.provider.as_ref();
                provider
                    .filter(|it| it.issuer == identity.issuer)?
                    .default_role
            }
            None => None,
        };
        let groups = self.of(name, user).into_iter();
        let of_groups = groups.map(|it| directory.groups[it].role);
        of_groups.chain([user.role, default]).max()?
    }

    /// `None` for a user who may do nothing just now.
    pub fn active_role_of(&self, name: &str) -> Option<Role> {
        self.role_of(name)
            .filter(|_| !self.directory.users[name].disabled)
    }
}

impl Directory {
    /// For questions about many users.
    pub fn memberships(&self) -> Memberships<'_> {
        let mut all = Memberships {
            directory: self,
            by_member: HashMap::new(),
            by_provider_group: HashMap::new(),
        };
        for (name, group) in &self.groups {
            for member in &group.members {
                all.by_member.entry(member).or_default().push(name);
            }
            for theirs in &group.provider_groups {
                all.by_provider_group.entry(theirs).or_default().push(name);
            }
        }
        all
    }

    /// The users that are in `group` through the provider's groups.
    pub fn provider_members(&self, group: &Group) -> Vec<String> {
        let theirs: HashSet<_> = group.provider_groups.iter().collect();
        let members = self.users.iter().filter(|(_, user)| {
            let mut claimed = user.identity.iter().flat_map(|it| &it.groups);
            claimed.any(|it| theirs.contains(it))
        });
        members.map(|(name, _)| name.clone()).collect()
    }

    pub fn groups_of(&self, name: &str) -> Vec<String> {
        self.memberships().groups_of(name)
    }

    pub fn role_of(&self, name: &str) -> Option<Role> {
        self.memberships().role_of(name)
    }

    pub fn active_role_of(&self, name: &str) -> Option<Role> {
        self.memberships().active_role_of(name)
    }

    pub fn has_administrator(&self) -> bool {
        let (memberships, mut names) = (self.memberships(), self.users.keys());
        names.any(|name| memberships.active_role_of(name) == Some(Role::Administrator))
    }

    /// Users and groups share their names, as `approvers` may hold either.
    pub fn is_taken(&self, name: &str) -> bool {
        let mut names = self.users.keys().chain(self.groups.keys());
        names.any(|it| it.eq_ignore_ascii_case(name))
    }
}
