use super::*;
use crate::policy::slurm::Steering;
use crate::site::Site;
use crate::units::{Fraction, Nodes, UnixTime};

const SITE: &str = "made_at = 0
    class = [
      { name = 'slow', feature = 'slow', mips = 100, nodes = 50, cores = 1 },
      { name = 'mid', feature = 'mid', mips = 200, nodes = 4, cores = 1 },
      { name = 'fast', feature = 'fast', mips = 400, nodes = 10, cores = 1 }]";

fn application() -> Application {
    Application { name: "w.dag".into(), cores: Cores(1), ..Application::default() }
}

fn ladder<'a>(application: &'a Application, site: &'a Site, hosts: u32) -> Ladder<'a> {
    let (thresholds, speed_floor) = (&[Slots(11), Slots(9)], Fraction(0.7));
    let (hosts, steering, now) = (Slots(hosts), Steering::Prefer, UnixTime(0));
    Ladder { application, hosts, thresholds, speed_floor, steering, site, now }
}

fn rungs(site: &Site, hosts: u32, language: Language) -> Vec<(u32, Floor)> {
    let application = application();
    let rungs = ladder(&application, site, hosts).rungs(language);
    rungs.into_iter().map(|rung| (rung.hosts.0, rung.floor)).collect()
}

fn best(application: &Application, site: &Site, hosts: u32, language: Language) -> Translation {
    ladder(application, site, hosts).rungs(language)[0].translate(language)
}

#[test]
fn the_montage_example_reads_as_in_the_dissertation() {
    let montage = |language| best(&application(), &Site::default(), 599, language).text;
    assert_eq!(
        montage(Language::Vgdl),
        "VG =\n{\n  TightBagOf(nodes) [599:599]\n  {\n    \
         nodes = [(Clock >= 2450) && (Load == 0)]\n  }\n}\n"
    );
    assert_eq!(montage(Language::Gangmatch).matches("cpu.Speed >= 2.45\n").count(), 599);
    assert_eq!(
        montage(Language::Sword).lines().map(str::trim).collect::<Vec<_>>()[3..8],
        [
            "<num_machines>599</num_machines>",
            "<cpu_speed>2.45, 2.45, MAX, MAX, 0.0</cpu_speed>",
            "<cpu_load>0.0, 0.0, 0.0, 0.02, 100.0</cpu_load>",
            "<latency>0.0, 0.0, 100.0, 100.0, 0.0</latency>",
            "<bandwidth>10.0, 10.0, MAX, MAX, 0.0</bandwidth>",
        ]
    );
}

#[test]
fn fewer_hosts_come_before_slower_ones() {
    let (fast, slow, any) = (Floor::ClockGhz(2.45), Floor::ClockGhz(2.0), Floor::Any);
    assert_eq!(
        rungs(&Site::default(), 15, Language::Sword),
        [
            (15, fast.clone()),
            (11, fast),
            (15, slow.clone()),
            (9, slow),
            (15, any.clone()),
            (9, any)
        ]
    );
}

#[test]
fn a_batch_system_gets_no_floor_that_the_site_cannot_fill() {
    let (mid, any) = (Floor::Mips(200), Floor::Any);
    assert_eq!(
        rungs(&Site::from_toml(SITE), 12, Language::Submit),
        [(12, mid.clone()), (9, mid), (12, any.clone()), (9, any)]
    );
    assert_eq!(rungs(&Site::default(), 1, Language::Sbatch), [(1, Floor::Any)]);
}

#[test]
fn a_preference_repeats_the_constraint_that_it_replaces() {
    let requirements = vec!["Net=ib".parse().unwrap(), "Disk>=5".parse().unwrap()];
    let application = Application { requirements, ..application() };
    let sbatch = best(&application, &Site::from_toml(SITE), 12, Language::Sbatch);
    assert!(sbatch.text.ends_with("--prefer=\"ib&(mid|fast)\"\n#SBATCH --constraint=ib\n"));
    assert_eq!(sbatch.left_out, ["Disk>=5"]);
}

#[test]
fn a_batch_script_shrinks_by_whole_nodes_and_keeps_its_constraint() {
    let mut application = application();
    application.take_shape_of(&SlurmRequest {
        nodes: Some(Nodes(8)),
        tasks_per_node: Some(Slots(4)),
        memory_per_node: Some(Bytes::from_mebibytes(4000)),
        constraint: Some("slow".into()),
        ..SlurmRequest::default()
    });
    let site = Site::from_toml(SITE);
    let fewer = &ladder(&application, &site, 20).rungs(Language::Sbatch)[1];
    assert_eq!(
        fewer.translate(Language::Sbatch).text.replace("#SBATCH ", ""),
        "--nodes=3\n--ntasks-per-node=4\n--mem=4000M\n--constraint=slow\n"
    );
    let vgdl = fewer.translate(Language::Vgdl);
    assert!(vgdl.text.contains("[12:20]") && vgdl.text.contains("(Memory >= 1000)"));
    assert_eq!(vgdl.left_out, ["--constraint=slow"]);
}

#[test]
fn a_users_expression_is_addressed_to_the_port() {
    assert_eq!(
        classad::addressed_to("cpu", r#"HasGpu is true && regexp ("a\.b", Target.Name) > MY.x"#),
        r#"cpu.HasGpu is true && regexp ("a\\.b", cpu.Name) > MY.x"#
    );
}

#[test]
fn an_expression_that_would_leave_its_brackets_is_left_out() {
    for own in ["a) || (b", "a; Owner = 1", "a == \"b", "a // b", "a\nqueue", "a \\"] {
        let application = Application { classad_requirements: Some(own.into()), ..application() };
        for language in [Language::Submit, Language::Gangmatch] {
            let left_out = best(&application, &Site::default(), 1, language).left_out;
            assert_eq!(left_out, [format!("requirements = {own}")]);
        }
    }
}

#[test]
fn a_file_name_stays_text_in_xml() {
    let application = Application { name: "</name>&\u{1}".into(), ..application() };
    let sword = best(&application, &Site::default(), 1, Language::Sword).text;
    assert!(sword.contains("<name>&lt;/name&gt;&amp; </name>"), "{sword}");
}

#[test]
fn a_requirement_holds_no_sign_of_any_language() {
    for text in ["Arch", "a b=c", "1a=b", "a=b\"", "a=$(b)", "a=<b>", "a=b|c", "a>=inf", "a="] {
        assert!(text.parse::<Requirement>().is_err(), "{text}");
    }
}
