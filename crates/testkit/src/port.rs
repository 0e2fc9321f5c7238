//! Loopback ports that no other test gets.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

/// Below the ports that the system gives to outgoing connections.
const PORTS: Range<u16> = 12_000..32_000;

/// A TCP port that is closed now, and that no test gets again while this process lives.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(PORTS))
        .take(PORTS.len())
        .find(|&port| claim(port).is_ok())
        .expect("a free port")
}

fn claim(port: u16) -> std::io::Result<()> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    // The UDP port of the same number is the claim: every process sees it, and it needs no file.
    let claim = UdpSocket::bind(address)?;
    // The probe does not listen, so a copy in a child that is being forked is in nobody's way.
    let probe = TcpSocket::new_v4()?;
    probe.set_reuseaddr(true)?;
    probe.bind(address)?;
    std::mem::forget(claim);
    Ok(())
}
