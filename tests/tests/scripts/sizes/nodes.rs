//! A size holds only on the nodes that it was found for.

use dagfit::units::Bytes;

use super::*;

#[test]
fn a_request_that_reaches_other_kinds_of_node_keeps_them() {
    let kind =
        |weight, name: &str| (NodeKind { weight, features: name.into(), ..node(1) }, Nodes(4));
    let nodes = vec![kind(1, "slow"), kind(2, "mid"), kind(3, "fast")];
    let cluster = Cluster::of([LivePartition { nodes, ..partition(node(1)) }]);
    cluster.leaves("-N12", &steps(2, "--exact"), "several kinds");
    cluster.leaves("-N12 -p main", &steps(2, "--exact"), "several kinds");
    assert_eq!(cluster.size("-N4", &steps(2, "--exact")), Some(2));
    assert_eq!(cluster.size("-N4 -C fast", &steps(2, "--exact")), Some(2));
}

#[test]
fn a_job_that_another_plugin_has_changed_is_sized_only_if_its_steps_pack_alike() {
    let other = |name: &str, has_default_memory_per_node| LivePartition {
        name: name.into(),
        is_default: false,
        has_default_memory_per_node,
        ..partition(node(8))
    };
    let cluster = Cluster::of([partition(node(4)), other("alike", false), other("unlike", true)]);
    let shrinks =
        |change| !cluster.decide_after(SIXTEEN, &steps(4, "--exact"), change).changes.is_empty();
    assert!(shrinks(|request| request.partitions = vec!["alike".into()]));
    assert!(shrinks(|request| request.memory_per_cpu = Some(Bytes(1 << 30))));
    assert!(!shrinks(|request| request.partitions = vec!["unlike".into()]));
    assert!(!shrinks(|request| request.memory_per_node = Some(Bytes(1 << 30))));
    assert!(!shrinks(|request| request.has_gres = true));
}
