use model::NodeView;

use super::{
    Answer, Items,
    extract::Call,
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Nodes":
        GET "/nodes" Viewer all "List the nodes, with their processor, memory and disk use";
    }
}

async fn all(call: Call) -> Answer<Items<NodeView>> {
    list(call.service.nodes(&call.caller).await)
}
