//! Orders a directed graph and finds its cycles, in linear time and without recursion.

/// An edge that closes a cycle.
pub struct Cycle {
    pub node: usize,
    pub edge: usize,
    /// The names around the cycle, with the middle of a long one left out.
    pub description: String,
}

#[derive(Clone, Copy)]
enum Visit {
    Unvisited,
    /// The node's index on the current path.
    OnPath(usize),
    Done,
}

/// Returns the nodes, each after its targets and otherwise in index order, and the cycles.
/// An unresolved edge is `None`, so that the other edges keep their indexes.
pub fn sort_topologically<'a>(
    edges: &[Vec<Option<usize>>],
    name: &dyn Fn(usize) -> &'a str,
) -> (Vec<usize>, Vec<Cycle>) {
    let mut visits = vec![Visit::Unvisited; edges.len()];
    let (mut order, mut cycles) = (Vec::with_capacity(edges.len()), Vec::new());
    // Each node on the path, with the number of its edges that have been followed.
    let mut path: Vec<(usize, usize)> = Vec::new();
    let mut roots = 0..edges.len();
    loop {
        let (from, target) = match path.last_mut() {
            None => match roots.next() {
                Some(root) => (None, Some(root)),
                None => return (order, cycles),
            },
            Some((node, followed)) => match edges.get(*node).and_then(|edges| edges.get(*followed))
            {
                Some(target) => {
                    *followed += 1;
                    (Some((*node, *followed - 1)), *target)
                }
                None => {
                    visits
                        .get_mut(*node)
                        .into_iter()
                        .for_each(|visit| *visit = Visit::Done);
                    order.push(*node);
                    path.pop();
                    continue;
                }
            },
        };
        let Some((target, visit)) =
            target.and_then(|target| Some((target, visits.get_mut(target)?)))
        else {
            continue;
        };
        match (*visit, from) {
            (Visit::Unvisited, _) => {
                *visit = Visit::OnPath(path.len());
                path.push((target, 0));
            }
            (Visit::OnPath(start), Some((node, edge))) => {
                let description = describe_cycle(path.get(start..).unwrap_or_default(), name);
                cycles.push(Cycle {
                    node,
                    edge,
                    description,
                });
            }
            (Visit::OnPath(_) | Visit::Done, _) => {}
        }
    }
}

fn describe_cycle<'a>(cycle: &[(usize, usize)], name: &dyn Fn(usize) -> &'a str) -> String {
    const MAX_SHOWN_NAMES: usize = 6;
    let last = cycle.last().map(|(node, _)| name(*node));
    let mut names: Vec<&str> = last
        .into_iter()
        .chain(
            cycle
                .iter()
                .take(MAX_SHOWN_NAMES)
                .map(|(node, _)| name(*node)),
        )
        .collect();
    if cycle.len() > MAX_SHOWN_NAMES {
        names.pop();
        names.push("…");
        names.extend(last);
    }
    names.join(" -> ")
}
