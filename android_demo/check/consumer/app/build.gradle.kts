plugins {
    alias(libs.plugins.android.application)
}

android {
    namespace = "com.example"
    // Older than the library's, as is the Kotlin that the plug-in brings.
    compileSdk = 34
    defaultConfig.minSdk = libs.versions.minSdk.get().toInt()
    // It has no keep rules of its own.
    buildTypes.getByName("release") {
        isMinifyEnabled = true
        proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"))
    }
    lint.checkReleaseBuilds = false
}

kotlin.compilerOptions.allWarningsAsErrors = true

dependencies {
    implementation("dev.hetganedge:hetgan-edge-android:${property("hetganEdge")}")
    implementation(project(":onnx"))
}
