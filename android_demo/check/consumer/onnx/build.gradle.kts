plugins {
    alias(libs.plugins.android.library)
}

android {
    namespace = "ai.onnxruntime"
    compileSdk = 34
    defaultConfig.minSdk = libs.versions.minSdk.get().toInt()
}
