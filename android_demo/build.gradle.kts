plugins {
    alias(libs.plugins.android.application) apply false
    alias(libs.plugins.android.library) apply false
}

// The tests compare with the Python package. check.sh prepares this folder and the runtime's path.
subprojects {
    tasks.withType<Test>().configureEach {
        val expected = rootProject.layout.buildDirectory.dir("expected").get().asFile
        inputs.dir(expected)
        systemProperty("expected", expected.path)
        systemProperty("litert", providers.gradleProperty("litert").getOrElse("LiteRt"))
        environment("ORT_DISABLE_TELEMETRY", "1")
        maxHeapSize = "2g"
        testLogging {
            events("passed", "failed", "skipped")
            exceptionFormat = org.gradle.api.tasks.testing.logging.TestExceptionFormat.FULL
        }
    }
}
