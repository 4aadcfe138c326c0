plugins {
    alias(libs.plugins.android.library)
}

android {
    namespace = "ai.onnxruntime"
    compileSdk = libs.versions.compileSdk.get().toInt()
    defaultConfig.minSdk = libs.versions.minSdk.get().toInt()
}
