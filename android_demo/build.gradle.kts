import com.android.build.api.variant.AndroidComponentsExtension

plugins {
    alias(libs.plugins.android.application) apply false
    alias(libs.plugins.android.library) apply false
}

val release = file("../pyproject.toml").readLines().first { it.startsWith("version =") }.split('"')[1]

allprojects {
    group = "dev.hetganedge"
    version = release
}

/** Takes the Python package's int8 files as assets, so that git holds them once. */
abstract class BundledModels : DefaultTask() {
    @get:InputFiles abstract val models: ConfigurableFileCollection

    @get:OutputDirectory abstract val assets: DirectoryProperty

    @get:Inject abstract val files: FileSystemOperations

    @TaskAction
    fun copy() {
        files.sync {
            from(models)
            into(assets)
        }
    }
}

fun Project.bundle(plugin: String, vararg names: String) = pluginManager.withPlugin(plugin) {
    val own = file("src/main/assets")
    val bundled = fileTree(rootProject.file("../hetgan_edge/models/bundled")) {
        include(names.map { "$it.int8.*" })
    }
    val components = extensions.getByName("androidComponents") as AndroidComponentsExtension<*, *, *>
    components.onVariants { variant ->
        val task = tasks.register<BundledModels>("${variant.name}BundledModels") {
            models.from(bundled.filter { !own.resolve(it.name).exists() })
        }
        variant.sources.assets?.addGeneratedSourceDirectory(task, BundledModels::assets)
    }
}

project(":library").bundle("com.android.library", "edge-photo")
project(":app").bundle("com.android.application", "edge-25", "edge-tiny-25", "hetgan-mse-25")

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
