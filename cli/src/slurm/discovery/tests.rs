use dagfit::units::{Bytes, Cores, Seconds};

use super::*;

const CONF: &str = r"# A small cluster
DefMemPerCPU=2000
NodeName=DEFAULT Sockets=2 CoresPerSocket=8 RealMemory=64000
NodeName=old[01-10] Features=intel,broadwell
nodename=new[1-4] Features=intel,icelake \
    State=UNKNOWN # was: CPUs=1
NodeName=gpu1 CPUs=8 Gres=gpu:a100:2(S:0,1),gpu:1,nic:4 State=DRAIN
NodeSet=recent Feature=icelake
PartitionName=DEFAULT MaxTime=2-0
PartitionName=main Nodes=ALL Default=YES
PartitionName=debug Nodes=recent,old01 MaxTime=30 MinNodes=2 AllowGroups=staff DefMemPerNode=500
";

const SHOWN: &str = "NodeName=a1 Arch=x86_64 CoresPerSocket=2
   CPUAlloc=1 CPUEfctv=3 CPUTot=4 CPULoad=0.01
   AvailableFeatures=(null)
   OS=Linux 6.1 #1 SMP
   RealMemory=8192 AllocMem=0 FreeMem=N/A
   State=MIXED Partitions=p

NodeName=a2 CPUAlloc=0 CPUEfctv=3 RealMemory=8190 State=IDLE+POWERED_DOWN Partitions=p Reason=see State=DOWN
NodeName=a3 CPUAlloc=0 CPUTot=3 OS=Linux 6.1 #1 SMP RealMemory=8192 State=IDLE+NOT_RESPONDING Partitions=p
";

fn site(text: &str, named: &[NodeClass]) -> Result<Site> {
    read(&[Source::from_text("f", text)], named)
}

fn classes(site: &Site) -> Vec<String> {
    let show = |class: &NodeClass| {
        let (hosts, feature) =
            (class.hosts.as_ref().unwrap(), class.feature.as_deref().unwrap_or("-"));
        format!("{} {hosts} {} {feature}", class.name, class.nodes.unwrap())
    };
    site.classes.iter().map(show).collect()
}

#[test]
fn slurm_conf_gives_classes_by_shape_and_feature() {
    let site = site(CONF, &[]).unwrap();
    let expected =
        ["broadwell old[01-10] 10 broadwell", "icelake new[1-4] 4 icelake", "8c-63g-3gpu gpu1 0 -"];
    assert_eq!(classes(&site), expected);
    assert_eq!(site.classes[0].cores, Some(Cores(16)));
}

#[test]
fn partitions_get_their_nodes_limits_and_defaults() {
    let site = site(CONF, &[]).unwrap();
    let [main, debug] = &site.partitions[..] else { panic!("{site:?}") };
    assert_eq!((main.default, main.max_time), (Some(true), Some(Seconds(172_800.0))));
    assert_eq!(main.default_memory_per_cpu, Some(Bytes::from_mebibytes(2000)));
    assert_eq!((debug.max_time, debug.min_nodes), (Some(Seconds(1800.0)), Some(Nodes(2))));
    assert_eq!((debug.restricted, debug.default_memory_per_cpu), (Some(true), None));
    assert_eq!(site.classes_in("debug").map(|(_, nodes)| nodes.0).collect::<Vec<_>>(), [1, 4]);
}

#[test]
fn a_named_class_keeps_a_feature_only_if_that_selects_it_exactly() {
    let named = |name: &str, hosts: Option<&str>, feature: Option<&str>| {
        let (hosts, feature) = (hosts.map(String::from), feature.map(String::from));
        NodeClass { name: name.into(), hosts, feature, ..NodeClass::default() }
    };
    let site = site(
        CONF,
        &[named("few", Some("old[01-02]"), None), named("quick", None, Some("icelake"))],
    );
    assert_eq!(
        classes(&site.unwrap())[..3],
        ["few old[01-02] 2 -", "quick new[1-4] 4 icelake", "16c-63g old[03-10] 8 -"]
    );
}

#[test]
fn rack_features_do_not_make_a_class_of_each_rack() {
    let racks: String =
        (0..20).map(|rack| format!("NodeName=n{rack} Features=rack{rack},cpu\n")).collect();
    assert_eq!(classes(&site(&racks, &[]).unwrap()), ["cpu n[0-19] 20 cpu"]);
}

#[test]
fn scontrol_tells_which_nodes_work_and_how_busy_they_are() {
    let site = site(SHOWN, &[]).unwrap();
    assert_eq!(classes(&site), ["3c-8g a[1-3] 2 -"]);
    let class = &site.classes[0];
    assert_eq!((class.idle_nodes, class.load.unwrap().0), (Some(Nodes(1)), 0.17));
    assert_eq!(class.memory, Some(Bytes::from_mebibytes(8190)));
}

#[test]
fn nodes_alone_tell_how_much_of_a_class_a_partition_holds() {
    let site = site("NodeName=a1 Partitions=p,q\nNodeName=a2 Partitions=p", &[]).unwrap();
    assert_eq!(["p", "q"].map(|name| site.nodes_in(&site.classes[0], name).0), [2, 1]);
}

#[test]
fn json_nodes_are_read_in_the_old_and_the_new_shape() {
    let text = r#"{"nodes": [
        {"name": "a1", "cpus": 4, "active_features": "x", "state": "idle", "state_flags": ["DRAIN"]},
        {"name": "a2", "cpus": 4, "active_features": ["x"], "state": ["MIXED"], "partitions": ["p"]}]}"#;
    assert_eq!(classes(&site(text, &[]).unwrap()), ["x a[1-2] 1 x"]);
}

#[test]
fn a_qos_takes_the_tightest_of_its_maximums() {
    let text = "name | mintres|MaxWall|MaxTRES|MaxTRESPU\nbig | cpu=1K,mem=1.5G,node=4|1-00:00:00|node=64|node=32\n";
    let qos = &site(text, &[]).unwrap().qos[0];
    assert_eq!((qos.min_cores, qos.min_memory), (Some(Cores(1024)), Some(Bytes(3 << 29))));
    assert_eq!((qos.min_nodes, qos.max_nodes), (Some(Nodes(4)), Some(Nodes(32))));
    assert_eq!(qos.max_time, Some(Seconds(86_400.0)));
}

#[test]
fn held_jobs_do_not_count_as_waiting() {
    let queue = "RUNNING|p|0|5:00|None\nPENDING|p,q|400|1:00:00|Priority\nPENDING|p|0|1:00:00|JobHeldUser\n";
    let waits =
        ["p", "q", "r"].map(|name| queue::wait_in(queue, name, UnixTime(1000)).map(|wait| wait.0));
    assert_eq!(waits, [Some(600.0), Some(600.0), None]);
}

#[test]
fn faults_name_their_line() {
    let error = |text| site(text, &[]).unwrap_err().to_string();
    assert_eq!(error("\nNodeName=a CPUs=many"), "f:2: CPUs=many is not a whole number");
    assert_eq!(error("NodeName=a[1-"), "f:1: the host range \"a[1-\" lacks a ]");
    assert!(error("Include nodes.conf").starts_with("f:1: Include is not followed"));
    assert!(error("Name,MinTRES\nbig,cpu=4").starts_with("f: not slurm.conf"));
    assert_eq!(error("NodeName= CPUs=4"), "f:1: the name is empty");
    assert!(error("PARTITION AVAIL TIMELIMIT").starts_with("f: not slurm.conf"));
}
