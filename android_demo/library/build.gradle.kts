plugins {
    alias(libs.plugins.android.library)
    `maven-publish`
}

android {
    namespace = "dev.hetganedge.android"
    compileSdk = libs.versions.compileSdk.get().toInt()
    enableKotlin = false
    defaultConfig {
        minSdk = libs.versions.minSdk.get().toInt()
        // It would otherwise be compileSdk. Our own signatures name nothing newer than minSdk.
        aarMetadata.minCompileSdk = minSdk
        consumerProguardFiles("consumer-rules.pro")
    }
    publishing.singleVariant("release") { withSourcesJar() }
}

publishing.publications.register<MavenPublication>("release") {
    artifactId = "hetgan-edge-android"
    afterEvaluate { from(components["release"]) }
}

dependencies {
    api(project(":core"))
    implementation(libs.kotlin.stdlib)
    for (runtime in listOf(libs.litert.cpu, libs.litert.gpu)) {
        implementation(runtime) {
            // Only LiteRT's model downloader needs these, and they bring network permissions.
            exclude(group = "androidx.lifecycle")
            exclude(group = "com.google.android.play")
            exclude(group = "com.google.guava")
            exclude(group = "org.jetbrains.kotlinx")
        }
    }
}
