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
        versionName = project.version.toString()
        ndk.abiFilters += listOf("arm64-v8a", "armeabi-v7a", "x86_64")
    }
    androidResources.noCompress += "tflite"
    testOptions.unitTests {
        isIncludeAndroidResources = true
        all { it.jvmArgs("--add-opens=java.base/java.io=ALL-UNNAMED", "--add-opens=java.base/jdk.internal.access=ALL-UNNAMED") }
    }
}

dependencies {
    implementation(project(":library"))
    testImplementation(testFixtures(project(":core")))
    testImplementation("com.google.ai.edge.litert:litert-api:${libs.versions.litert.get()}") { isTransitive = false }
    testImplementation(libs.junit)
    testImplementation(libs.robolectric)
}
