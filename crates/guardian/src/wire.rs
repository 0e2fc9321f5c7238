//! What the server says to the guardian and to runners.
//!
//! The guardian is only ever sent a socket, for a new runner. On that socket each message is a
//! length and JSON. A runner reads no further than the message in hand, so an order that is still
//! in the socket when it dies was never begun.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{Command, Ended, Stop};

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// With the file of the lease that it runs under, if there is one.
    Run(Command, Option<std::path::PathBuf>),
    Stop(Stop),
}

/// The answer to [`Order::Run`], sent once all of the command's processes are gone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub ended: Ended,
    pub log_error: Option<String>,
}

pub(crate) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = serde_json::to_vec(message)?;
    Ok([&body.len().to_be_bytes(), body.as_slice()].concat())
}

pub(crate) fn read_order(mut socket: &UnixStream) -> io::Result<Order> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_be_bytes(length)];
    socket.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}

pub(crate) async fn read_report(mut socket: impl AsyncRead + Unpin) -> io::Result<Report> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length).await?;
    let mut body = vec![0; usize::from_be_bytes(length)];
    socket.read_exact(&mut body).await?;
    Ok(serde_json::from_slice(&body)?)
}

pub(crate) fn send_socket(control: impl AsFd, socket: BorrowedFd<'_>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    let sockets = [socket];
    attached.push(SendAncillaryMessage::ScmRights(&sockets));
    let carrier = [IoSlice::new(&[0])];
    sendmsg(control, &carrier, &mut attached, SendFlags::empty())?;
    Ok(())
}

/// Gives `None` when the server is gone.
pub(crate) fn receive_socket(control: impl AsFd) -> io::Result<Option<UnixStream>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut carrier = [IoSliceMut::new(&mut byte)];
    recvmsg(control, &mut carrier, &mut attached, RecvFlags::empty())?;
    let socket = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    if let Some(socket) = &socket {
        fcntl_setfd(socket, FdFlags::CLOEXEC)?;
    }
    Ok(socket.map(UnixStream::from))
}
