//! A statement whose server has vanished, as in a failover, would wait for its reply for ever, and
//! keep its connection from everyone else. sqlx neither sets TCP keepalive nor shows its sockets,
//! so they are found among the process's descriptors.

use std::{
    net::SocketAddr,
    os::fd::{BorrowedFd, RawFd},
    time::Duration,
};

use rustix::net::{getpeername, sockopt};
use sqlx::{ConnectOptions, postgres::PgConnectOptions};
use url::Url;

const QUIET_TIME: Duration = Duration::from_secs(5);
const PROBE_INTERVAL: Duration = Duration::from_secs(2);
const PROBES: u32 = 5;

/// Has the kernel close each open socket to the store's server once that stops answering.
pub(crate) async fn probe_sockets_to(url: &Url) {
    let Ok(options) = PgConnectOptions::from_url(url) else {
        return;
    };
    let host = options.get_host().trim_matches(['[', ']']);
    let servers = tokio::net::lookup_host((host, options.get_port())).await;
    let servers = Vec::from_iter(servers.into_iter().flatten());
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for number in entries.filter_map(|it| it.file_name().to_str()?.parse::<RawFd>().ok()) {
        // SAFETY: it is neither read, written nor closed. If its owner has closed it meanwhile, the
        // calls fail, or at worst turn keepalive on for another socket.
        let socket = unsafe { BorrowedFd::borrow_raw(number) };
        let peer = getpeername(socket).ok().flatten();
        let peer = peer.and_then(|it| SocketAddr::try_from(it).ok());
        if peer.is_some_and(|it| servers.contains(&it))
            && let Err(error) = probe(socket)
        {
            tracing::debug!("A connection to the store has no keepalive: {error}");
        }
    }
}

fn probe(socket: BorrowedFd) -> rustix::io::Result<()> {
    sockopt::set_tcp_keepidle(socket, QUIET_TIME)?;
    sockopt::set_tcp_keepintvl(socket, PROBE_INTERVAL)?;
    sockopt::set_tcp_keepcnt(socket, PROBES)?;
    sockopt::set_socket_keepalive(socket, true)
}
