//! What a copy keeps from one task to the next.

use super::*;

const PROJECT: &str = "git init -q; echo a > a; echo b > b; echo lock > yarn.lock; \
    printf 'target/\n*.log\n.env\n' > .gitignore; git add -A; git commit -qm first";

#[test]
fn the_next_task_finds_ignored_folders_and_old_times_and_nothing_else() {
    let rig = Rig::after(&format!(
        "{PROJECT}; echo .env > .worktreeinclude; echo one > .env"
    ));
    let first = rig.start();
    let (place, time) = (first.root().to_owned(), |path: PathBuf| {
        path.metadata().unwrap().modified().unwrap()
    });
    sh(
        &place,
        "test $(cat .env) = one; mkdir target new; touch target/warm target/planted new/file x.log; \
         echo changed > b; echo mine > .env; git commit -qam mine; git branch left; git config a.b c",
    );
    first
        .copy
        .note_written(&place.join("target/planted"))
        .unwrap();
    let old_time = time(place.join("a"));
    assert_eq!(first.save().ignored(), ["target/planted"]);
    sh(&rig.root, "echo two > .env");

    let second = rig.start();

    assert_eq!(second.root(), place);
    let mut expected = files(&rig.root);
    expected.insert("target/warm".into(), ("file", "".into()));
    assert_eq!(files(&place), expected);
    assert_eq!(time(place.join("a")), old_time);
    let git =
        "git branch --list left; git config a.b || :; git status --porcelain; git log --format=%s";
    assert_eq!(
        sh(&place, git),
        "The workspace's uncommitted changes\nfirst\n"
    );
    assert_ne!(rig.start().root(), place, "the second task still has it");
}

#[test]
fn setup_runs_again_for_a_new_text_or_lockfile_and_its_output_is_no_change() {
    let rig = Rig::after(PROJECT);
    let ran_setup = |command: &str, work: &str| {
        let task = rig.start();
        let is_needed = task.copy.needs_setup(command).unwrap();
        if is_needed {
            sh(task.root(), command);
            let base = &task.record.isolated.as_ref().unwrap().step.before;
            task.copy.finish_setup(command, base).unwrap();
        }
        sh(
            task.root(),
            &format!("test -e modules/m; test $(cat a) = a; {work}"),
        );
        assert_eq!(task.save().files.len(), usize::from(work != ":"));
        is_needed
    };
    let setup = "mkdir -p modules; touch modules/m; echo set > a";
    assert!(ran_setup(setup, ":"));
    assert!(!ran_setup(setup, "echo > other"));
    assert!(!ran_setup(setup, "echo > modules/childs"));
    assert!(!ran_setup(
        setup,
        "test ! -e modules/childs && echo > other"
    ));
    sh(&rig.root, "echo new > yarn.lock");
    assert!(ran_setup(setup, ":"));
    assert!(!ran_setup(setup, "echo childs > yarn.lock"));
    assert!(ran_setup(setup, ":"));
    assert!(ran_setup(&format!("{setup}; :"), ":"));
}

#[test]
fn work_that_was_not_saved_is_saved_before_its_copy_is_reused() {
    let rig = Rig::after(PROJECT);
    let abandoned = rig.start();
    sh(abandoned.root(), "echo work > a");
    let id = abandoned.record.id.clone();
    drop(abandoned);

    assert_eq!(files(rig.start().root()), files(&rig.root));

    rig.land(&Record::load(&rig.data, &id).unwrap().unwrap())
        .unwrap();
    assert_eq!(sh(&rig.root, "cat a"), "work\n");
}

#[test]
fn idle_copies_are_bounded_in_number_and_age_unless_they_have_unsaved_work() {
    let rig = Rig::after(PROJECT);
    let mut tasks: Vec<_> = (0..11).map(|_| rig.start()).collect();
    let unsaved = tasks.remove(0).root().to_owned();
    tasks.into_iter().for_each(|task| drop(task.save()));

    tidy(&rig.data);
    assert_eq!(copies_size(&rig.data).0, 9);
    sh(
        &rig.root,
        "touch -t 200001010000 ../data/changes/projects/*/copies/*/.state/last-used",
    );
    tidy(&rig.data);

    assert_eq!(copies_size(&rig.data).0, 1);
    assert!(unsaved.join("a").exists());
}

#[test]
fn a_damaged_copy_is_made_anew() {
    let rig = Rig::after(PROJECT);
    rig.change(":");
    sh(
        &rig.root,
        "cd ../data/changes/projects/*; echo junk > copies/1/.state/index",
    );
    assert_eq!(files(rig.start().root()), files(&rig.root));
}
