use crate::Error;
use crate::topology::{Graph, SourceId, TopicKind};

/// A sub-topology: sources that share stores, and so run in the same tasks.
pub(crate) struct Plan {
    /// The source whose partitions the group hands out. The others follow it.
    pub(super) anchor: SourceId,
    pub(crate) sources: Vec<SourceId>,
    pub(crate) stores: Vec<usize>,
    /// Indices into the graph's wakes.
    pub(crate) wakes: Vec<usize>,
}

impl Plan {
    /// Cuts the graph into sub-topologies, or reports its first mistake.
    pub(super) fn all(graph: &Graph) -> Result<Vec<Self>, Error> {
        if let Some(mistake) = graph.mistakes.first() {
            return Err(Error::Topology(mistake.clone()));
        }
        if graph.sources.is_empty() {
            return Err(Error::Topology("it reads no topic".into()));
        }
        if let Some(unused) = graph.stores.iter().find(|store| store.user.is_none()) {
            return Err(Error::Topology(format!("no processor uses the store {}", unused.name)));
        }
        let all = || (0..graph.sources.len()).map(SourceId);
        let group = |id: SourceId| graph.sources[id.0].group;
        let plan = |label| {
            let sources: Vec<_> = all().filter(|&id| group(id) == label).collect();
            let stores =
                (0..graph.stores.len()).filter(|&index| graph.stores[index].user.map(group) == Some(label));
            // Chosen by name, so that two builds which differ in the order of their code still agree.
            let rank = |id: &SourceId| {
                let topic = &graph.topics[graph.sources[id.0].topic.0];
                (topic.kind != TopicKind::External, topic.full_name(""))
            };
            Some(Self {
                anchor: sources.iter().copied().min_by_key(rank)?,
                stores: stores.collect(),
                wakes: (0..graph.wakes.len())
                    .filter(|&index| graph.wakes[index].sources.iter().any(|id| sources.contains(id)))
                    .collect(),
                sources,
            })
        };
        Ok(all().filter_map(plan).collect())
    }
}
