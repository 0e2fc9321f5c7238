//! The one table that both the router and the OpenAPI document are made from.

use std::{any::type_name, sync::Arc};

use axum::{
    Router,
    handler::Handler,
    http::Method,
    routing::{MethodFilter, MethodRouter, on},
};
use model::{Role, Service};

use super::operation::{Describe, Operation};

type State = Arc<dyn Service>;

/// Lists routes under a heading. A line has the method, the path, the least role or `Anyone`, the
/// handler, a summary and, if there is more to say, a description.
///
/// The role is for the document. The service checks it, and a test compares the two.
macro_rules! routes {
    ($tag:literal: $($method:ident $path:literal $role:ident $handler:ident $summary:literal $($more:literal)?;)+) => {
        $crate::api::table::Routes::default()$(.with($handler, $crate::api::table::Entry {
            tag: $tag,
            method: axum::http::Method::$method,
            path: $path,
            role: $crate::api::table::routes!(@$role),
            summary: $summary,
            description: concat!($($more)?),
        }))+
    };
    (@Anyone) => { None };
    (@$role:ident) => { Some(model::Role::$role) };
}
pub(super) use routes;

pub struct Entry {
    pub tag: &'static str,
    pub method: Method,
    pub path: &'static str,
    pub role: Option<Role>,
    pub summary: &'static str,
    pub description: &'static str,
}

pub struct Route {
    pub entry: Entry,
    /// The handler's full name.
    pub name: &'static str,
    pub describe: fn(&mut Operation),
    handler: MethodRouter<State>,
}

#[derive(Default)]
pub struct Routes(pub(super) Vec<Route>);

impl Routes {
    pub fn with<H, Extractors, Arguments>(mut self, handler: H, entry: Entry) -> Self
    where
        H: Handler<Extractors, State> + Signature<Arguments>,
        Extractors: 'static,
    {
        let method = MethodFilter::try_from(entry.method.clone()).expect("a standard method");
        self.0.push(Route {
            entry,
            name: type_name::<H>(),
            describe: H::describe,
            handler: on(method, handler),
        });
        self
    }

    pub(super) fn into_router(self) -> Router<State> {
        let add = |router: Router<State>, it: Route| router.route(it.entry.path, it.handler);
        self.0.into_iter().fold(Router::new(), add)
    }
}

impl FromIterator<Self> for Routes {
    fn from_iter<I: IntoIterator<Item = Self>>(tables: I) -> Self {
        Self(tables.into_iter().flat_map(|table| table.0).collect())
    }
}

/// A handler whose arguments and reply can all describe themselves.
pub trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signatures {
    ($(($($argument:ident)*))+) => {$(
        impl<H, Reply, $($argument: Describe),*> Signature<($($argument,)*)> for H
        where
            H: FnOnce($($argument),*) -> Reply,
            Reply: Future<Output: Describe>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                Reply::Output::describe(operation);
            }
        }
    )+};
}
signatures!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F));
