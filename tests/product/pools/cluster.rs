//! A lab whose scripted agents run in pods. The lab's folder is mounted in each, so their scripts and marks work as ever.

use std::{
    env, fs,
    io::Write,
    ops::Deref,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::{Output, Stdio},
};

use serde_json::Value;

use crate::lab::{Lab, list, text, until};

pub const IMAGE: &str = "localhost/crew:test";

pub fn cluster_folder() -> PathBuf {
    env::var_os("NIGHTCREW_TEST_CLUSTER")
        .expect("NIGHTCREW_TEST_CLUSTER is the folder of the cluster of .ci/pools")
        .into()
}

pub struct Site {
    pub lab: Lab,
    pub namespace: String,
}

impl Deref for Site {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Site {
    pub fn new(config: &str) -> Self {
        let lab = Lab::with(config);
        symlink(cluster_folder().join("kubectl"), lab.root.join("tools/kubectl")).unwrap();
        let script =
            format!("[providers.script]\nkind = 'command'\ncommand = ['sh', {:?}]\n", lab.root.join("agent.sh"));
        lab.write("pod/config.toml", format!("provider = 'script'\n{script}"));
        for folder in ["", "turns", "marks"] {
            fs::set_permissions(lab.root.join(folder), fs::Permissions::from_mode(0o777)).unwrap();
        }
        let site = Self { lab, namespace: format!("test-{:.8}", uuid::Uuid::new_v4().simple().to_string()) };
        site.kubectl(&["create", "namespace", &site.namespace]);
        until("the namespace is ready", || {
            site.try_kubectl(&["get", "serviceaccount", "default"], "").status.success().then_some(())
        });
        site
    }

    pub fn with_pool(config: &str, flags: &[&str]) -> Self {
        let site = Self::new(config);
        site.add_pool("", flags);
        site
    }

    /// `more` goes into the pod's `spec`.
    pub fn template(&self, more: &str) -> String {
        let root = self.root.display();
        let template = format!(
            "spec:\n  {more}\n  containers:\n    - name: worker\n      env: [{{name: LAB, value: {root}}}, {{name: SHELL, value: /bin/bash}}]\n      \
             volumeMounts: [{{name: lab, mountPath: {root}}}, {{name: config, mountPath: /home/crew/.config/nightcrew}}]\n  \
             volumes: [{{name: lab, hostPath: {{path: {root}}}}}, {{name: config, hostPath: {{path: {root}/pod}}}}]\n"
        );
        self.write("template.yaml", template).display().to_string()
    }

    #[track_caller]
    pub fn add_pool(&self, more: &str, flags: &[&str]) -> Value {
        let template = self.template(more);
        self.ok(&[
            &["pool", "add", "k8s", "--image", IMAGE, "--namespace", &self.namespace, "--template", &template],
            flags,
        ]
        .concat())
    }

    /// Runs as the cluster's admin.
    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Output {
        let mut command = self.command("kubectl", &[&["--namespace", &self.namespace], arguments].concat());
        let mut child = command
            .env_remove("KUBECONFIG")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        let output = self.try_kubectl(arguments, "");
        assert!(output.status.success(), "kubectl {arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn pods(&self) -> Vec<Value> {
        list(&serde_json::from_str::<Value>(&self.kubectl(&["get", "pods", "-o", "json"])).unwrap()["items"]).to_vec()
    }

    pub fn pod_names(&self) -> Vec<String> {
        self.pods().iter().map(|pod| text(&pod["metadata"]["name"]).to_owned()).collect()
    }

    #[track_caller]
    pub fn await_no_pod(&self) {
        until("no pod is left", || self.pods().is_empty().then_some(()));
    }

    /// Waits until the Worker's pod is in this state, and returns what the status says of it.
    #[track_caller]
    pub fn await_pod(&self, worker: &str, state: &str) -> Value {
        until(&format!("the pod of {worker} is {state}"), || {
            Some(self.tab(worker)["pod"].take()).filter(|pod| pod["state"] == state)
        })
    }

    #[track_caller]
    pub fn await_why(&self, words: &str) {
        until(words, || self.words(&["why"]).contains(words).then_some(()));
    }

    /// The `kubectl exec` of each link.
    pub fn links(&self) -> Vec<i32> {
        self.processes()
            .into_iter()
            .filter(|(_, command)| command.contains("kubectl") && command.contains(" exec -i "))
            .map(|(pid, _)| pid)
            .collect()
    }

    /// No Worker was charged for anything.
    #[track_caller]
    pub fn assert_no_blame(&self) {
        let kinds = ["worker_lost", "tab_lost", "task_corrected", "task_bounced", "task_failed", "task_blocked"];
        assert_eq!(
            self.events("").into_iter().filter(|event| kinds.contains(&text(&event["kind"]))).collect::<Vec<_>>(),
            Vec::<Value>::new()
        );
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\n{:?}", self.words(&["why"]), self.try_kubectl(&["get", "pods"], ""));
        }
        self.try_kubectl(&["delete", "pods", "--all", "--wait=false"], "");
    }
}
