plugins {
    alias(libs.plugins.android.application)
}

android {
    namespace = "dev.hetganedge.demo"
    compileSdk = libs.versions.compileSdk.get().toInt()
    defaultConfig {
        minSdk = libs.versions.minSdk.get().toInt()
        targetSdk = libs.versions.compileSdk.get().toInt()
        versionCode = 1
        versionName = "0.3.0"
        ndk.abiFilters += listOf("arm64-v8a", "x86_64")
    }
    androidResources.noCompress += "tflite"
    testOptions.unitTests {
        isIncludeAndroidResources = true
        all { it.jvmArgs("--add-opens=java.base/java.io=ALL-UNNAMED", "--add-opens=java.base/jdk.internal.access=ALL-UNNAMED") }
    }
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

androidComponents.onVariants { variant ->
    val own = file("src/main/assets")
    val task = tasks.register<BundledModels>("${variant.name}BundledModels") {
        val bundled = fileTree(rootProject.file("../hetgan_edge/models/bundled")) {
            include("edge-*.int8.*", "hetgan-mse-25.int8.*")
        }
        models.from(bundled.filter { !own.resolve(it.name).exists() })
    }
    variant.sources.assets?.addGeneratedSourceDirectory(task, BundledModels::assets)
}

dependencies {
    implementation(project(":library"))
    testImplementation(testFixtures(project(":core")))
    testImplementation("com.google.ai.edge.litert:litert-api:${libs.versions.litert.get()}") { isTransitive = false }
    testImplementation(libs.junit)
    testImplementation(libs.robolectric)
}
