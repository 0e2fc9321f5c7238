//! Places a workflow's tasks in columns, from left to right, in about linear time.

use std::{
    collections::VecDeque,
    fmt::Write,
    sync::{Arc, Mutex},
};

use model::TaskView;

pub const NODE_WIDTH: usize = 168;
pub const NODE_HEIGHT: usize = 44;
const GAP_X: usize = 40;
const GAP_Y: usize = 16;
const MARGIN: usize = 16;
const KEPT_LAYOUTS: usize = 32;

pub struct Layout {
    /// What it was made from: whether each task is a handler, and the tasks that it follows.
    shape: Vec<(bool, Vec<usize>)>,
    /// Each task's top left corner.
    pub corners: Vec<(usize, usize)>,
    /// One SVG path.
    pub edges: String,
    pub width: usize,
    pub height: usize,
}

/// States change with each live update, and shapes do not, so the latest layouts are kept.
pub fn of(tasks: &[TaskView]) -> Arc<Layout> {
    static KEPT: Mutex<VecDeque<Arc<Layout>>> = Mutex::new(VecDeque::new());
    let kept = || KEPT.lock().expect("nothing panics under this lock");
    let fits = |layout: &&Arc<Layout>| {
        let shape = layout
            .shape
            .iter()
            .map(|(on_failure, after)| (*on_failure, after));
        shape.eq(tasks.iter().map(|task| (task.on_failure, &task.after)))
    };
    if let Some(layout) = kept().iter().find(fits) {
        return layout.clone();
    }
    let layout = Arc::new(lay_out(tasks));
    let mut kept = kept();
    kept.push_front(layout.clone());
    kept.truncate(KEPT_LAYOUTS);
    layout
}

/// Each task is in the column after the last one that it follows.
fn columns(tasks: &[TaskView]) -> Vec<Vec<usize>> {
    let mut followers = vec![Vec::new(); tasks.len()];
    for (position, task) in tasks.iter().enumerate() {
        task.after
            .iter()
            .for_each(|before| followers[*before].push(position));
    }
    let mut unplaced: Vec<_> = tasks.iter().map(|task| task.after.len()).collect();
    let mut column: Vec<_> = (0..tasks.len()).filter(|it| unplaced[*it] == 0).collect();
    let mut columns = Vec::new();
    while !column.is_empty() {
        let mut next = Vec::new();
        for &follower in column.iter().flat_map(|task| &followers[*task]) {
            unplaced[follower] -= 1;
            if unplaced[follower] == 0 {
                next.push(follower);
            }
        }
        columns.push(std::mem::replace(&mut column, next));
    }
    columns
}

fn lay_out(tasks: &[TaskView]) -> Layout {
    let columns = columns(tasks);
    let mut cells = vec![(0, 0); tasks.len()];
    let mut rows = 0;
    // The handlers go below the rest.
    for handlers in [false, true] {
        let top = rows;
        for (index, column) in columns.iter().enumerate() {
            // Beside the first task that it follows, or as near below as there is room.
            let wish = |task: &usize| tasks[*task].after.iter().map(|it| cells[*it].1).min();
            let members = column
                .iter()
                .filter(|it| tasks[**it].on_failure == handlers);
            let mut wishes: Vec<_> = members
                .map(|task| (wish(task).unwrap_or(top), *task))
                .collect();
            wishes.sort_unstable();
            let mut free = top;
            for (wish, task) in wishes {
                cells[task] = (index, wish.max(free));
                free = cells[task].1 + 1;
            }
            rows = rows.max(free);
        }
    }
    let corner = |(column, row): (usize, usize)| {
        (
            MARGIN + column * (NODE_WIDTH + GAP_X),
            MARGIN + row * (NODE_HEIGHT + GAP_Y),
        )
    };
    let corners: Vec<_> = cells.into_iter().map(corner).collect();
    let mut edges = String::new();
    for (task, to) in tasks.iter().zip(&corners) {
        task.after
            .iter()
            .for_each(|from| draw_edge(&mut edges, corners[*from], *to));
    }
    let (right, bottom) = corner((columns.len(), rows));
    Layout {
        shape: tasks
            .iter()
            .map(|it| (it.on_failure, it.after.clone()))
            .collect(),
        corners,
        edges,
        width: right + MARGIN - GAP_X,
        height: bottom + MARGIN - GAP_Y,
    }
}

/// An edge that passes columns runs between two rows, where no task is.
fn draw_edge(path: &mut String, from: (usize, usize), to: (usize, usize)) {
    let (x, y) = (from.0 + NODE_WIDTH, from.1 + NODE_HEIGHT / 2);
    let (end_x, end_y) = (to.0, to.1 + NODE_HEIGHT / 2);
    let bend = |x: usize, y, end_y| {
        let (middle, end_x) = (x + GAP_X / 2, x + GAP_X);
        format!("C{middle} {y} {middle} {end_y} {end_x} {end_y}")
    };
    let course = if x + GAP_X == end_x {
        bend(x, y, end_y)
    } else {
        let (lane, last) = (from.1 + NODE_HEIGHT + GAP_Y / 2, end_x - GAP_X);
        format!("{}H{last}{}", bend(x, y, lane), bend(last, lane, end_y))
    };
    write!(path, "M{x} {y}{course}m-5-4l5 4-5 4").expect("a string takes any text");
}
