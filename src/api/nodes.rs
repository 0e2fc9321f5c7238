use model::NodeView;

use super::{
    Answer, Done, Items, NoContent, answer,
    extract::{Call, Path},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Nodes":
        GET "/nodes" Viewer all "List the nodes, with their processor, memory and disk use";
        POST "/nodes/{name}/drain" Operator drain "Have a node start no more tasks";
        POST "/nodes/{name}/resume" Operator resume "Undo a drain";
        DELETE "/nodes/{name}" Operator remove "Take a stopped or lost node off the list";
    }
}

async fn all(call: Call) -> Answer<Items<NodeView>> {
    list(call.service.nodes(&call.caller).await)
}

async fn drain(call: Call, Path(name): Path<String>) -> Answer<NodeView> {
    answer(call.service.drain_node(&call.caller, &name).await)
}

async fn resume(call: Call, Path(name): Path<String>) -> Answer<NodeView> {
    answer(call.service.resume_node(&call.caller, &name).await)
}

async fn remove(call: Call, Path(name): Path<String>) -> Done {
    call.service.remove_node(&call.caller, &name).await?;
    Ok(NoContent)
}
