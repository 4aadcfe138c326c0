plugins {
    alias(libs.plugins.android.application)
}

android {
    namespace = "com.example"
    compileSdk = libs.versions.compileSdk.get().toInt()
    defaultConfig.minSdk = libs.versions.minSdk.get().toInt()
    // It has no keep rules of its own.
    buildTypes.getByName("release") {
        isMinifyEnabled = true
        proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"))
    }
    lint.checkReleaseBuilds = false
}

dependencies {
    implementation("dev.hetganedge:hetgan-edge-android:${property("hetganEdge")}")
    implementation(project(":onnx"))
}
